#include "kernel/kernel.h"

#include <array>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "gpu/fault_tracker.h"
#include "kernel/backward_pass.h"
#include "kernel/current_device.h"
#include "kernel/debugging.h"
#include "kernel/fault.h"
#include "kernel/profiled_call.h"

namespace torch_vk {
namespace {

struct Cache {
  std::mutex mutex;
  std::unordered_multimap<size_t, Kernel> kernels;
};

std::array<Cache, gpu::kMaxDevices>& caches() {
  static auto* const all = new std::array<Cache, gpu::kMaxDevices>;
  return *all;
}

size_t hash_of(const Description& description) {
  const Source& source = description.source;
  size_t hash = reinterpret_cast<size_t>(source.text.value_or(source.name).c_str()) +
                (static_cast<size_t>(description.dtype) << 56);
  for (const Parameter& parameter : description.parameters) {
    const size_t word = reinterpret_cast<size_t>(parameter.name) +
                        (reinterpret_cast<size_t>(parameter.text) << 16) +
                        (static_cast<size_t>(parameter.count) << 32) +
                        (static_cast<size_t>(parameter.dtype) << 56);
    hash = hash * 31 + word;
  }
  return hash;
}

/// A file goes by its family or engine, without the layer's folder.
std::string profile_name(const Description& description) {
  const std::string_view name = description.source.name.c_str();
  return c10::str("vk::", name.substr(name.find('/') + 1), '<', description.dtype, '>');
}

}  // namespace

const Kernel& Kernel::compile(const Description& description) {
  gpu::Device& device = current_device();
  const size_t hash = hash_of(description);
  Cache& cache = caches()[current_index()];
  const std::scoped_lock lock(cache.mutex);
  for (auto [entry, end] = cache.kernels.equal_range(hash); entry != end; ++entry) {
    if (Kernel& kernel = entry->second; kernel.description_ == description) {
      // The cause may have passed, as a lack of memory does.
      if (kernel.compiled_.load()->state == gpu::Kernel::State::Failed) [[unlikely]] {
        kernel.start_compiling();
      }
      return kernel;
    }
  }
  const auto added = cache.kernels.emplace(std::piecewise_construct, std::tuple(hash),
                                           std::forward_as_tuple(description, device));
  return added->second;
}

int64_t Kernel::count() {
  int64_t total = 0;
  for (Cache& cache : caches()) {
    const std::scoped_lock lock(cache.mutex);
    total += std::ssize(cache.kernels);
  }
  return total;
}

Kernel::Kernel(const Description& description, gpu::Device& device)
    : description_(description), device_(device) {
  start_compiling();
}

void Kernel::start_compiling() {
  compiled_ = &device_.compile(program_for(description_, device_.capabilities()));
}

void Kernel::wait() const {
  const gpu::Kernel& compiled = *compiled_;
  compiled.wait();
  compiled.outcome.get();
}

void Kernel::launch(const Arguments& arguments, int64_t workgroups, Cost cost) const {
  const gpu::Kernel& compiled = *compiled_;
  std::optional<gpu::Check> check = arguments.check;
  if (compiled.state != gpu::Kernel::State::Built) [[unlikely]] {
    check = check ? *check : check_of_compilation();
    check->compiling = &compiled;
  }
  const std::span accesses(arguments.accesses.data(), arguments.accesses.size());
  if (check || device_.faults().is_watching()) {
    protect_gradients(device_, accesses);
  }
  const PackedArguments bytes = pack(description_, arguments.values);
  const ProfiledCall profiled([this] { return profile_name(description_); });
  device_.dispatch({compiled,
                    {bytes.data(), bytes.size()},
                    accesses,
                    static_cast<uint64_t>(workgroups),
                    static_cast<uint64_t>(2 * cost.terms),
                    profiled.label(),
                    check ? &*check : nullptr,
                    cost.guessed_seconds});
  if (waits_after_launches()) [[unlikely]] {
    synchronize(device_);
  }
}

}  // namespace torch_vk
