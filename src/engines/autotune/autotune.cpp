#include "engines/autotune/autotune.h"

#include <ATen/Context.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "kernel/current_device.h"
#include "kernel/recorder.h"

namespace torch_vk {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Contender {
  const Candidate* candidate;
  Seconds best = Seconds::max();
};

std::vector<at::Tensor> run_with(const Candidate& candidate, Trial trial) {
  const TuningScope scope(candidate.changes);
  return trial();
}

/// Unlike synchronize(), this leaves the program's late errors to their own results.
void wait_for_device() { current_device().wait(current_device().flush()); }

/// Of one trial among so many.
Seconds time_of(const Candidate& candidate, Trial trial, int64_t repeats) {
  wait_for_device();
  const auto start = Clock::now();
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    run_with(candidate, trial);
  }
  wait_for_device();
  return Seconds(Clock::now() - start) / static_cast<double>(repeats);
}

double largest(const at::Tensor& tensor) { return tensor.abs().max().item<double>(); }

/// Candidates differ in the order of their sums, so their results differ by rounding.
bool agrees(const at::Tensor& result, const at::Tensor& reference) {
  const double tolerance = reference.element_size() <= 2   ? 3e-2
                           : reference.element_size() == 4 ? 1e-3
                                                           : 1e-10;
  return largest(result.sub(reference)) <= tolerance * largest(reference);
}

/// The candidates whose results are those of the first, which changes nothing.
std::vector<Contender> right_ones(std::span<const Candidate> candidates, Trial trial,
                                  const std::vector<at::Tensor>& reference) {
  // Their kernels compile side by side while nothing waits for a result.
  for (const Candidate& candidate : candidates.subspan(1)) {
    run_with(candidate, trial);
  }
  std::vector<Contender> contenders{{candidates.data()}};
  for (const Candidate& candidate : candidates.subspan(1)) {
    if (std::ranges::equal(run_with(candidate, trial), reference, agrees)) {
      contenders.push_back({&candidate});
    } else {
      TORCH_WARN("With ", candidate.text, ", a kernel gave a wrong result on ",
                 current_device().capabilities().name, ". It is not used. Please report this.");
    }
  }
  return contenders;
}

/// Contenders take turns, so that a drifting clock favours none.
const Candidate& fastest(std::vector<Contender> contenders, Trial trial) {
  constexpr int kRounds = 3;
  constexpr double kHopeless = 1.5;
  constexpr double kWorthChanging = 0.97;
  const Candidate& unchanged = *contenders.front().candidate;
  const Seconds round = std::chrono::microseconds(tuning().autotune_round_microseconds);
  const Seconds warm_up = std::chrono::microseconds(tuning().autotune_warm_up_microseconds);
  // A GPU that has been idle, as during a compilation, needs work to raise its clock again.
  static std::atomic<Clock::time_point> last_busy;
  const auto start = Clock::now();
  while (start - last_busy.load() > warm_up && Clock::now() - start < warm_up) {
    time_of(unchanged, trial, 4);
  }
  const int64_t repeats = 1 + std::llround(round / time_of(unchanged, trial, 1));
  for (int turn = 0; turn < kRounds; ++turn) {
    for (Contender& contender : contenders) {
      const double handicap = contender.candidate == &unchanged ? kWorthChanging : 1;
      contender.best =
          std::min(contender.best, handicap * time_of(*contender.candidate, trial, repeats));
    }
    std::ranges::sort(contenders, {}, &Contender::best);
    const Seconds bound = kHopeless * contenders.front().best;
    std::erase_if(contenders, [&](const Contender& other) { return other.best > bound; });
  }
  last_busy = Clock::now();
  return *contenders.front().candidate;
}

void measure(const Problem& problem, Trial trial) try {
  const std::span candidates = candidates_for(problem.kind);
  const std::vector<at::Tensor> reference = run_with(candidates.front(), trial);
  // Zeros or NaN could not tell a wrong candidate from a right one.
  const auto is_telling = [](const at::Tensor& tensor) { return std::isnormal(largest(tensor)); };
  if (std::ranges::all_of(reference, is_telling)) {
    current_choices().remember(problem, fastest(right_ones(candidates, trial, reference), trial));
  }
} catch (const c10::OutOfMemoryError&) {
  // The problem itself may still fit.
  current_choices().remember(problem, candidates_for(problem.kind).front());
}

}  // namespace

Autotuned::Autotuned(int64_t terms, c10::function_ref<Problem()> describe, Trial trial) {
  if (terms < tuning().autotune_min_terms) {
    return;
  }
  Choices& choices = current_choices();
  const bool measures = at::globalContext().benchmarkCuDNN() && current_recorder() == nullptr;
  if (!measures && choices.empty()) {
    return;
  }
  const Problem problem = describe();
  if (measures && at::isFloatingType(problem.dtype) && !choices.was_measured(problem)) {
    measure(problem, trial);
  }
  if (const Candidate* candidate = choices.nearest(problem)) {
    scope_.emplace(candidate->changes);
  }
}

}  // namespace torch_vk
