#include "backend/allocator.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/DeviceGuard.h>

#include "backend/memory_history.h"
#include "backend/recording.h"
#include "backend/statistics.h"
#include "backend/transfer.h"
#include "gpu/error.h"
#include "kernel/current_device.h"
#include "kernel/debugging.h"
#include "kernel/guard_bytes.h"

namespace torch_vk {
namespace {

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

void free_pointer(void* pointer) {
  const auto address = reinterpret_cast<gpu::Address>(pointer);
  const auto index = static_cast<c10::DeviceIndex>(gpu::device_of(address));
  gpu::Device* device = gpu::opened_device(index);
  if (device == nullptr) {
    return;
  }
  if (Recording* recording = Recording::current()) [[unlikely]] {
    recording->note_free(address);
  }
  const AllocatorCall call(index, AllocatorCall::Kind::Free);
  if (guards_allocations()) {
    free_guarded(*device, address, call.observer());
  } else {
    device->free(address, call.observer());
  }
}

gpu::BlockAllocator& blocks_of(c10::DeviceIndex index) {
  return gpu::device(index_or_current(index)).allocator();
}

void set_pool(c10::CachingDeviceAllocator::DeviceStats& stats, c10::CachingAllocator::StatType type,
              const gpu::PoolStatistics& ours) {
  const auto pool = static_cast<size_t>(type);
  stats.allocation[pool] = stats.active[pool] = to_stat(ours.allocations);
  stats.allocated_bytes[pool] = stats.active_bytes[pool] = to_stat(ours.allocated_bytes);
  stats.requested_bytes[pool] = to_stat(ours.requested_bytes);
  stats.segment[pool] = to_stat(ours.blocks);
  stats.reserved_bytes[pool] = to_stat(ours.reserved_bytes);
  stats.inactive_split[pool] = to_stat(ours.gaps);
  stats.inactive_split_bytes[pool] = to_stat(ours.gap_bytes);
}

class Allocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    const c10::Device device = vk_device(current_index());
    if (bytes == 0) {
      return {nullptr, device};
    }
    const AllocatorCall call(device.index(), AllocatorCall::Kind::Allocate);
    try {
      gpu::Device& owner = gpu::device(device.index());
      const gpu::Address address = guards_allocations()
                                       ? allocate_guarded(owner, bytes, call.observer())
                                       : owner.allocate(bytes, call.observer());
      if (Recording* recording = Recording::current()) [[unlikely]] {
        recording->note_allocation(address, bytes);
      }
      void* pointer = reinterpret_cast<void*>(address);
      return {pointer, pointer, free_pointer, device};
    } catch (const gpu::OutOfMemory& error) {
      C10_THROW_ERROR(OutOfMemoryError, c10::str(device, " is out of memory: ", error.what()));
    }
  }

  c10::DeleterFnPtr raw_deleter() const override { return free_pointer; }

  void copy_data(void* target, const void* source, size_t bytes) const override {
    copy_bytes(reinterpret_cast<gpu::Address>(source), reinterpret_cast<gpu::Address>(target),
               bytes);
  }

  bool initialized() override { return any_device_open(); }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    for (c10::DeviceIndex index = 0; index < gpu::kMaxDevices; ++index) {
      if (gpu::Device* device = gpu::opened_device(index)) {
        const AllocatorCall call(index, AllocatorCall::Kind::Free);
        device->allocator().release_unused_blocks(call.observer());
      }
    }
  }

  // All streams share one queue, whose order already protects reused memory.
  void recordStream(const c10::DataPtr& /*pointer*/, c10::Stream /*stream*/) override {}

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    using c10::CachingAllocator::StatType;
    const gpu::MemoryStatistics ours = blocks_of(index).statistics();
    c10::CachingDeviceAllocator::DeviceStats stats;
    set_pool(stats, StatType::AGGREGATE, ours);
    set_pool(stats, StatType::SMALL_POOL, ours.small);
    set_pool(stats, StatType::LARGE_POOL, ours.large);
    stats.max_split_size = -1;  // any block may be split
    stats.num_alloc_retries = ours.retries;
    stats.num_ooms = ours.failures;
    stats.num_device_alloc = ours.blocks.added;
    stats.num_device_free = ours.blocks.removed;
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override { blocks_of(index).reset_totals(); }
  void resetPeakStats(c10::DeviceIndex index) override { blocks_of(index).reset_peaks(); }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const gpu::Device& device = gpu::device(index_or_current(index));
    return {device.free_memory(), device.capabilities().memory_bytes};
  }
};

Allocator allocator;
REGISTER_ALLOCATOR(c10::DeviceType::PrivateUse1, &allocator)

}  // namespace

at::Tensor allocate_tensor(at::IntArrayRef sizes, at::ScalarType dtype,
                           std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &allocator, kKeys, dtype, format);
}

at::Tensor allocate_strided_tensor(at::IntArrayRef sizes, at::IntArrayRef strides,
                                   at::ScalarType dtype) {
  return at::detail::empty_strided_generic(sizes, strides, &allocator, kKeys, dtype);
}

void resize_storage(const c10::Storage& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  if (const Recording* recording = Recording::current();
      recording != nullptr && storage.nbytes() > 0 &&
      !recording->has_allocated(reinterpret_cast<gpu::Address>(storage.data()))) {
    refuse_in_capture("resizing an earlier tensor");
  }
  const c10::DeviceGuard guard(storage.device());
  c10::DataPtr data = allocator.allocate(bytes);
  allocator.copy_data(data.get(), storage.data(), std::min(bytes, storage.nbytes()));
  storage.set_data_ptr_noswap(std::move(data));
  storage.set_nbytes(bytes);
}

}  // namespace torch_vk
