#pragma once

#include <c10/core/Allocator.h>

#include <atomic>
#include <memory>

#include "gpu/block_allocator.h"

namespace torch {
struct CapturedTraceback;
}  // namespace torch

namespace torch_vk {

void report_memory_to_profiler(bool reports);

/// Passes what one call of a device's allocator does to the profiler and to the memory history.
/// It takes the caller's stack, and so Python's lock, when it is made: hold no other lock then.
class AllocatorCall final : gpu::MemoryObserver {
 public:
  enum class Kind : uint8_t { Allocate, Free };
  /// A bit for each of those who listen.
  static inline std::atomic<uint8_t> listeners = 0;

  AllocatorCall(c10::DeviceIndex device, Kind kind) : device_(device) {
    if (listeners.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      begin(kind);
    }
  }

  /// Null if nobody listens.
  gpu::MemoryObserver* observer() const { return observer_; }

 private:
  void begin(Kind kind);
  void observe(const Event& event, const gpu::MemoryStatistics& after) override;

  c10::DeviceIndex device_;
  gpu::MemoryObserver* observer_ = nullptr;
  std::shared_ptr<torch::CapturedTraceback> stack_;
};

}  // namespace torch_vk
