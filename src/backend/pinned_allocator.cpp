#include "backend/pinned_allocator.h"

#include <ATen/Context.h>
#include <ATen/core/CachingHostAllocator.h>

#include "backend/statistics.h"
#include "gpu/error.h"
#include "kernel/current_device.h"

namespace torch_vk {
namespace {

void free_pinned(void* pointer) {
  if (gpu::Device* device = gpu::opened_device(pinning_device(pointer))) {
    device->free_pinned(pointer);
  }
}

class PinnedAllocator final : public at::HostAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    // Until PyTorch has noted the device's first use, it takes no memory for pinned.
    at::globalContext().lazyInitDevice(at::kPrivateUse1);
    try {
      void* pointer = current_device().allocate_pinned(bytes);
      return {pointer, pointer, free_pinned, c10::kCPU};
    } catch (const gpu::OutOfMemory& error) {
      C10_THROW_ERROR(OutOfMemoryError, c10::str("pinned memory has run out: ", error.what()));
    }
  }

  c10::DeleterFnPtr raw_deleter() const override { return free_pinned; }

  void copy_data(void* target, const void* source, size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }

  // Freed memory always waits for the work queued before it, so there is nothing to record.
  bool record_event(void* pointer, void* /*context*/, c10::Stream /*stream*/) override {
    return pinning_device(pointer) >= 0;
  }

  void empty_cache() override { current_device().pinned_allocator().release_unused_blocks(); }

  at::HostStats get_stats() override {
    const gpu::MemoryStatistics ours = current_device().pinned_allocator().statistics();
    at::HostStats stats;
    stats.active_requests = to_stat(ours.allocations);
    stats.active_bytes = to_stat(ours.allocated_bytes);
    stats.allocations = to_stat(ours.blocks);
    stats.allocated_bytes = to_stat(ours.reserved_bytes);
    return stats;
  }

  void reset_accumulated_stats() override { current_device().pinned_allocator().reset_totals(); }
  void reset_peak_stats() override { current_device().pinned_allocator().reset_peaks(); }
};

PinnedAllocator host_allocator;
REGISTER_HOST_ALLOCATOR(at::kPrivateUse1, &host_allocator)

}  // namespace

c10::Allocator& pinned_allocator() { return host_allocator; }

void replace_cuda_pinned_allocator() {
  at::setHostAllocator(at::kCUDA, &host_allocator, /*priority=*/1);
}

int pinning_device(const void* pointer) {
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    const gpu::Device* device = gpu::opened_device(index);
    if (device != nullptr && device->is_pinned(pointer)) {
      return index;
    }
  }
  return -1;
}

}  // namespace torch_vk
