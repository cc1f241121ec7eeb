#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "gpu/address.h"
#include "gpu/block_allocator.h"
#include "gpu/buffer.h"
#include "gpu/queue.h"

namespace torch_vk::gpu {

/// The blocks that tensors live in.
class DeviceMemory final : BlockSource {
 public:
  DeviceMemory(const Context& context, Queue& queue, int device_index);

  BlockAllocator& allocator() { return allocator_; }
  /// See Device::set_memory_fraction().
  void set_fraction(double fraction);
  uint64_t free_bytes() const;
  /// Takes no lock: a block does not change while an allocation in it is alive.
  Location locate(Address address) const;

 private:
  std::optional<uint64_t> acquire(uint64_t bytes) override;
  void release(uint64_t block) override;

  const Context& context_;
  Queue& queue_;
  int device_index_;
  std::atomic<bool> ignores_budget_ = false;
  std::array<std::unique_ptr<Buffer>, kMaxBlocks> blocks_;
  BlockAllocator allocator_;
};

/// Host memory that the device copies to and from directly.
class PinnedMemory final : BlockSource {
 public:
  PinnedMemory(const Context& context, Queue& queue);

  BlockAllocator& allocator() { return allocator_; }
  void* allocate(uint64_t bytes);
  /// The memory is reused only after the work queued so far, which may still copy from it.
  void free(void* pointer);
  /// Hands the allocator the freed memory that the queue is done with.
  void reclaim();
  std::optional<Location> locate(const void* pointer) const;

 private:
  struct Retired {
    uint64_t address;
    Position position;
  };

  std::optional<uint64_t> acquire(uint64_t bytes) override;
  void release(uint64_t block) override;

  const Context& context_;
  Queue& queue_;
  mutable std::mutex blocks_mutex_;
  std::map<uint64_t, std::unique_ptr<Buffer>> blocks_;
  std::mutex retired_mutex_;
  std::deque<Retired> retired_;
  BlockAllocator allocator_;
};

}  // namespace torch_vk::gpu
