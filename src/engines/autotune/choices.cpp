#include "engines/autotune/choices.h"

#include <torch/library.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <sstream>

#include "gpu/disk_cache.h"
#include "gpu/environment.h"
#include "kernel/current_device.h"

namespace torch_vk {
namespace {

gpu::DiskCache tuning_files() {
  return gpu::DiskCache(gpu::DiskCache::default_directory(), gpu::DiskCache::Kind::Tuning);
}

/// Timings hold for one GPU and driver, with all its features or some.
std::string tuning_key() {
  const gpu::Capabilities& device = gpu::capabilities(current_index());
  return c10::str(device.name, '\n', device.driver, '\n', gpu::environment("TORCH_VK_PROFILE"),
                  '\n');
}

/// False if the cache's folder cannot be written.
bool store_choices(const std::string& text) {
  const std::string contents = text + '\n';  // an empty file would count as damaged
  tuning_files().store(tuning_key(), contents);
  return tuning_files().load(tuning_key()) == contents;
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("tuned_choices", [] { return current_choices().text(); });
  library.def("set_tuned_choices", [](const std::string& text) { current_choices().read(text); });
  library.def("store_tuned_choices", &store_choices);
}

}  // namespace

Choices::Class::Class(const Problem& problem)
    : sort{static_cast<int64_t>(problem.kind),
           static_cast<int64_t>(c10::elementSize(problem.dtype)), problem.variant} {
  std::ranges::transform(problem.sizes, exponents.begin(), [](int64_t size) {
    return std::bit_width(static_cast<uint64_t>(std::max<int64_t>(size, 1) - 1));
  });
}

void Choices::read(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  measured_.clear();
  inferred_.clear();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string name;
    Class key;
    words >> name >> key.sort[1] >> key.sort[2];
    for (int64_t& exponent : key.exponents) {
      words >> exponent;
    }
    key.sort[0] = std::ranges::find(kProblemKinds, name) - kProblemKinds.begin();
    const auto is_exponent = [](int64_t value) { return value >= 0 && value < 64; };
    if (words.get() != ':' || key.sort[0] == std::ssize(kProblemKinds) ||
        !std::ranges::all_of(key.exponents, is_exponent)) {
      continue;
    }
    std::string changes;
    std::getline(words >> std::ws, changes);
    const std::span candidates = candidates_for(static_cast<ProblemKind>(key.sort[0]));
    if (const auto found = std::ranges::find(candidates, changes, &Candidate::text);
        found != candidates.end()) {
      measured_[key] = &*found;
    }
  }
  empty_ = measured_.empty();
}

std::string Choices::text() const {
  const std::scoped_lock lock(mutex_);
  std::ostringstream lines;
  for (const auto& [key, candidate] : measured_) {
    lines << kProblemKinds.at(key.sort[0]) << ' ' << key.sort[1] << ' ' << key.sort[2] << ' '
          << c10::Join(" ", key.exponents) << ": " << candidate->text << '\n';
  }
  return lines.str();
}

bool Choices::was_measured(const Problem& problem) const {
  const std::scoped_lock lock(mutex_);
  return measured_.contains(Class(problem));
}

void Choices::remember(const Problem& problem, const Candidate& candidate) {
  const std::scoped_lock lock(mutex_);
  measured_[Class(problem)] = &candidate;
  inferred_.clear();
  empty_ = false;
}

const Candidate* Choices::nearest(const Problem& problem) {
  const Class wanted(problem);
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = inferred_.try_emplace(wanted);
  if (is_new) {
    int64_t least_doublings = 6;
    for (const auto& [key, candidate] : measured_) {
      const int64_t doublings = std::transform_reduce(
          key.exponents.begin(), key.exponents.end(), wanted.exponents.begin(), int64_t{0},
          std::plus(), [](int64_t first, int64_t second) { return std::abs(first - second); });
      if (key.sort == wanted.sort && doublings < least_doublings) {
        least_doublings = doublings;
        known->second = candidate;
      }
    }
  }
  return known->second;
}

Choices& current_choices() {
  struct Slot {
    std::once_flag loaded;
    Choices choices;
  };
  static auto* const slots = new std::array<Slot, gpu::kMaxDevices>;
  Slot& slot = slots->at(current_index());
  std::call_once(slot.loaded,
                 [&] { slot.choices.read(tuning_files().load(tuning_key()).value_or("")); });
  return slot.choices;
}

}  // namespace torch_vk
