#include "kernel/guard_bytes.h"

#include <c10/util/Exception.h>
#include <c10/util/ScopeExit.h>

#include <array>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "kernel/debugging.h"

namespace torch_vk {
namespace {

using GuardBytes = std::array<uint8_t, gpu::BlockAllocator::kAlignment>;
using GuardPair = std::array<GuardBytes, 2>;

constexpr uint64_t kGuardSize = sizeof(GuardBytes);
constexpr GuardBytes kPattern = [] {
  GuardBytes pattern{};
  pattern.fill(0xa5);
  return pattern;
}();

/// Device memory that holds a GuardPair for each of some freed tensors.
struct GuardLog {
  static constexpr size_t kCapacity = 1024;
  gpu::Address address;
  std::vector<uint64_t> tensor_bytes;
};

struct Guards {
  std::mutex mutex;
  std::map<gpu::Address, uint64_t> live_bytes;
  std::map<gpu::Device*, std::vector<GuardLog>> logs;
};

Guards& guards() {
  static auto* const all = new Guards;  // tensors may outlive static objects
  return *all;
}

gpu::Address next_log_entry(gpu::Device& device, uint64_t tensor_bytes) {
  std::vector<GuardLog>& logs = guards().logs[&device];
  if (logs.empty() || logs.back().tensor_bytes.size() == GuardLog::kCapacity) {
    logs.push_back({device.allocate(GuardLog::kCapacity * sizeof(GuardPair)), {}});
  }
  GuardLog& log = logs.back();
  log.tensor_bytes.push_back(tensor_bytes);
  return log.address + (log.tensor_bytes.size() - 1) * sizeof(GuardPair);
}

}  // namespace

gpu::Address allocate_guarded(gpu::Device& device, uint64_t bytes, gpu::MemoryObserver* observer) {
  const uint64_t padded = std::max(bytes, bytes + 2 * kGuardSize);  // even if it wraps
  const gpu::Address address = device.allocate(padded, observer) + kGuardSize;
  device.upload(kPattern.data(), address - kGuardSize, kGuardSize);
  device.upload(kPattern.data(), address + bytes, kGuardSize);
  const std::scoped_lock lock(guards().mutex);
  guards().live_bytes[address] = bytes;
  return address;
}

void free_guarded(gpu::Device& device, gpu::Address address,
                  gpu::MemoryObserver* observer) noexcept {
  const std::scoped_lock lock(guards().mutex);
  const uint64_t bytes = guards().live_bytes.extract(address).mapped();
  try {
    const gpu::Address entry = next_log_entry(device, bytes);
    // An overrun is no declared access. Writing twice to one byte orders the copies after it.
    device.copy(address, entry, 1);
    device.copy(address - kGuardSize, entry, kGuardSize);
    device.copy(address + bytes, entry + kGuardSize, kGuardSize);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Without memory or a device these guards go unchecked, and the program's next call raises.
  }
  device.free(address - kGuardSize, observer);
}

void raise_if_guards_were_damaged(gpu::Device& device) {
  if (!guards_allocations()) {
    return;
  }
  std::unique_lock lock(guards().mutex);
  const std::vector<GuardLog> logs = std::exchange(guards().logs[&device], {});
  lock.unlock();
  const auto release = c10::make_scope_exit([&] {
    for (const GuardLog& log : logs) {
      device.free(log.address);
    }
  });
  for (const GuardLog& log : logs) {
    std::vector<GuardPair> found(log.tensor_bytes.size());
    device.download(log.address, found.data(), found.size() * sizeof(GuardPair));
    for (size_t i = 0; i < found.size(); ++i) {
      TORCH_CHECK(found[i][0] == kPattern && found[i][1] == kPattern,
                  "A kernel wrote outside a tensor of ", log.tensor_bytes[i],
                  " bytes, which has since been freed");
    }
  }
}

}  // namespace torch_vk
