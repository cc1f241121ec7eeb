#pragma once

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

  void change(int64_t amount);
};

struct PoolStatistics {
  Counter allocations;
  Counter allocated_bytes;
  /// Before they were rounded up.
  Counter requested_bytes;
  Counter blocks;
  Counter reserved_bytes;
  /// Free ranges in blocks that are in use, and so cannot be released.
  Counter gaps;
  Counter gap_bytes;
};

/// Of both pools together, and of each.
struct MemoryStatistics : PoolStatistics {
  PoolStatistics small;
  PoolStatistics large;
  int64_t retries = 0;
  int64_t failures = 0;
};

/// Hears what one call of an allocator does, under the allocator's lock.
class MemoryObserver {
 public:
  enum class Action : uint8_t { Allocate, Free, AcquireBlock, ReleaseBlock, Fail };
  struct Event {
    Action action;
    uint64_t address;
    uint64_t bytes;
    uint64_t requested_bytes;
  };

  virtual ~MemoryObserver() = default;
  virtual void observe(const Event& event, const MemoryStatistics& after) = 0;
};

/// Carves allocations out of a few large blocks: best fit, with freed neighbours merged.
/// Freed memory is reused at once; the queue's order makes that safe. Thread-safe.
class BlockAllocator {
 public:
  static constexpr uint64_t kAlignment = 256;
  /// Requests up to this size have blocks of their own, so that they pin no large one.
  static constexpr uint64_t kSmallRequest = uint64_t{1} << 20;

  /// An allocation, or the free space between two.
  struct Range {
    uint64_t bytes;
    uint64_t requested_bytes;
    uint64_t block;
    uint64_t block_bytes;
    bool small;
    bool in_use;
    /// Whether free() has been called while it is kept, and by how many it is.
    bool is_freed;
    uint32_t keepers;

    bool is_whole_block() const { return bytes == block_bytes; }
  };
  /// By address.
  using Ranges = std::map<uint64_t, Range>;

  BlockAllocator(BlockSource& source, uint64_t max_block_bytes)
      : source_(source), max_block_bytes_(max_block_bytes) {}

  /// Throws OutOfMemory when releasing the unused blocks does not help either.
  uint64_t allocate(uint64_t requested_bytes, MemoryObserver* observer = nullptr);
  void free(uint64_t address, MemoryObserver* observer = nullptr);
  /// Puts off the freeing of the allocation that an address lies in, and gives its start and size.
  std::pair<uint64_t, uint64_t> keep(uint64_t address);
  /// Ends one keep().
  void let_go(uint64_t start);
  /// Of a live allocation, as it was rounded up.
  uint64_t size_of(uint64_t address) const;
  void release_unused_blocks(MemoryObserver* observer = nullptr);
  /// Caps the total size of the blocks.
  void set_limit(uint64_t bytes);

  Ranges ranges() const;
  MemoryStatistics statistics() const;
  void reset_peaks();
  void reset_totals();

 private:
  /// (bytes, address) pairs, so that the first that is large enough fits best.
  using FreeList = std::set<std::pair<uint64_t, uint64_t>>;

  FreeList& free_list(bool small) { return small ? small_free_ : large_free_; }
  void count(bool small, Counter PoolStatistics::* counter, int64_t amount);
  void count_allocation(const Range& range, int64_t sign);
  void count_block(const Range& range, int64_t sign);
  void tell(MemoryObserver* observer, const MemoryObserver::Event& event) const;
  bool grow(uint64_t bytes, bool small, MemoryObserver* observer);
  bool add_block(uint64_t bytes, bool small, MemoryObserver* observer);
  [[noreturn]] void fail(uint64_t requested_bytes, MemoryObserver* observer);
  void free_locked(Ranges::iterator range, MemoryObserver* observer);
  bool merge_with_next(Ranges::iterator range);
  void release_unused_blocks_locked(MemoryObserver* observer);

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
