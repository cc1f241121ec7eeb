#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

namespace torch_vk::gpu {

/// Where an allocator's blocks come from.
class BlockSource {
 public:
  virtual ~BlockSource() = default;
  /// The first address of a new block, or nothing when memory has run out.
  virtual std::optional<uint64_t> acquire(uint64_t bytes) = 0;
  virtual void release(uint64_t block) = 0;
};

struct Counter {
  int64_t current = 0;
  int64_t peak = 0;
  int64_t added = 0;
  int64_t removed = 0;

  void add(uint64_t amount);
  void remove(uint64_t amount);
};

struct MemoryStatistics {
  Counter allocations;
  Counter allocated_bytes;
  Counter blocks;
  Counter reserved_bytes;
  int64_t retries = 0;
  int64_t failures = 0;
};

/// Carves allocations out of a few large blocks: best fit, with freed neighbours merged.
/// Freed memory is reused at once; the queue's order makes that safe. Thread-safe.
class BlockAllocator {
 public:
  static constexpr uint64_t kAlignment = 256;
  /// Requests up to this size have blocks of their own, so that they pin no large one.
  static constexpr uint64_t kSmallRequest = uint64_t{1} << 20;

  BlockAllocator(BlockSource& source, uint64_t max_block_bytes)
      : source_(source), max_block_bytes_(max_block_bytes) {}

  /// Throws OutOfMemory when releasing the unused blocks does not help either.
  uint64_t allocate(uint64_t bytes);
  void free(uint64_t address);
  /// Of a live allocation, as it was rounded up.
  uint64_t size_of(uint64_t address) const;
  void release_unused_blocks();
  /// Caps the total size of the blocks.
  void set_limit(uint64_t bytes);

  MemoryStatistics statistics() const;
  void reset_peaks();
  void reset_totals();

 private:
  struct Range {
    uint64_t bytes;
    uint64_t block;
    bool small;
    bool in_use;
  };
  using Ranges = std::map<uint64_t, Range>;
  /// (bytes, address) pairs, so that the first that is large enough fits best.
  using FreeList = std::set<std::pair<uint64_t, uint64_t>>;

  FreeList& free_list(bool small) { return small ? small_free_ : large_free_; }
  std::array<Counter*, 4> counters();
  void grow(uint64_t bytes, bool small);
  bool add_block(uint64_t bytes, bool small);
  void merge_with_next(Ranges::iterator range);
  void release_unused_blocks_locked();

  BlockSource& source_;
  const uint64_t max_block_bytes_;
  mutable std::mutex mutex_;
  uint64_t limit_ = UINT64_MAX;
  Ranges ranges_;
  FreeList small_free_;
  FreeList large_free_;
  MemoryStatistics statistics_;
};

}  // namespace torch_vk::gpu
