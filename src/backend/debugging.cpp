#include "backend/debugging.h"

#include <c10/util/Exception.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "gpu/environment.h"

namespace torch_vk {
namespace {

using GuardBytes = std::array<uint8_t, gpu::BlockAllocator::kAlignment>;

constexpr GuardBytes kPattern = [] {
  GuardBytes pattern{};
  pattern.fill(0xa5);
  return pattern;
}();

struct GuardedSizes {
  std::mutex mutex;
  std::map<gpu::Address, uint64_t> bytes;
};

GuardedSizes& guarded_sizes() {
  static auto* const sizes = new GuardedSizes;  // tensors may outlive static objects
  return *sizes;
}

std::atomic<uint64_t> overrun_bytes = 0;

bool is_intact(gpu::Device& device, gpu::Address guard) noexcept {
  GuardBytes found{};
  try {
    device.download(guard, found.data(), found.size());
  } catch (const std::exception&) {
    return true;  // the next call on a lost device raises anyway
  }
  return found == kPattern;
}

}  // namespace

bool is_debugging() {
  static const bool debugging = gpu::environment("TORCH_VK_DEBUG") == "1";
  return debugging;
}

gpu::Address allocate_guarded(gpu::Device& device, uint64_t bytes) {
  const uint64_t padded = std::max(bytes, bytes + 2 * kPattern.size());  // even if it wraps
  const gpu::Address address = device.allocator().allocate(padded) + kPattern.size();
  device.upload(kPattern.data(), address - kPattern.size(), kPattern.size());
  device.upload(kPattern.data(), address + bytes, kPattern.size());
  const std::scoped_lock lock(guarded_sizes().mutex);
  guarded_sizes().bytes[address] = bytes;
  return address;
}

void free_guarded(gpu::Device& device, gpu::Address address) noexcept {
  std::unique_lock lock(guarded_sizes().mutex);
  const uint64_t bytes = guarded_sizes().bytes.extract(address).mapped();
  lock.unlock();
  if (!is_intact(device, address - kPattern.size()) || !is_intact(device, address + bytes)) {
    overrun_bytes = bytes;
  }
  device.allocator().free(address - kPattern.size());
}

void raise_if_guards_were_damaged() {
  const uint64_t bytes = overrun_bytes.exchange(0);
  TORCH_CHECK(bytes == 0, "A kernel wrote outside a tensor of ", bytes,
              " bytes, which has since been freed");
}

}  // namespace torch_vk
