#include "gpu/block_allocator.h"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <string>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

using Action = MemoryObserver::Action;

constexpr uint64_t kMiB = uint64_t{1} << 20;
constexpr uint64_t kSmallBlock = 8 * kMiB;
constexpr uint64_t kFirstLargeBlock = 32 * kMiB;
constexpr uint64_t kLargestSharedBlock = 1024 * kMiB;

uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

std::string mebibytes(uint64_t bytes) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << static_cast<double>(bytes) / kMiB << " MiB";
  return text.str();
}

template <typename Visit>
void for_each_counter(MemoryStatistics& statistics, const Visit& visit) {
  for (PoolStatistics* pool :
       {static_cast<PoolStatistics*>(&statistics), &statistics.small, &statistics.large}) {
    for (Counter* counter : {&pool->allocations, &pool->allocated_bytes, &pool->requested_bytes,
                             &pool->blocks, &pool->reserved_bytes, &pool->gaps, &pool->gap_bytes}) {
      visit(*counter);
    }
  }
}

}  // namespace

void Counter::change(int64_t amount) {
  current += amount;
  if (amount > 0) {
    added += amount;
    peak = std::max(peak, current);
  } else {
    removed -= amount;
  }
}

inline void BlockAllocator::count(bool small, Counter PoolStatistics::* counter, int64_t amount) {
  PoolStatistics& pool = small ? statistics_.small : statistics_.large;
  (pool.*counter).change(amount);
  (statistics_.*counter).change(amount);
}

inline void BlockAllocator::count_allocation(const Range& range, int64_t sign) {
  count(range.small, &PoolStatistics::allocations, sign);
  count(range.small, &PoolStatistics::allocated_bytes, sign * static_cast<int64_t>(range.bytes));
  count(range.small, &PoolStatistics::requested_bytes,
        sign * static_cast<int64_t>(range.requested_bytes));
}

void BlockAllocator::count_block(const Range& range, int64_t sign) {
  count(range.small, &PoolStatistics::blocks, sign);
  count(range.small, &PoolStatistics::reserved_bytes, sign * static_cast<int64_t>(range.bytes));
}

inline void BlockAllocator::tell(MemoryObserver* observer,
                                 const MemoryObserver::Event& event) const {
  if (observer != nullptr) [[unlikely]] {
    observer->observe(event, statistics_);
  }
}

uint64_t BlockAllocator::allocate(uint64_t requested_bytes, MemoryObserver* observer) {
  const std::scoped_lock lock(mutex_);
  if (requested_bytes > max_block_bytes_ / kAlignment * kAlignment) {
    fail(requested_bytes, observer);
  }
  const uint64_t bytes = round_up(std::max<uint64_t>(requested_bytes, 1), kAlignment);
  const bool small = bytes <= kSmallRequest;
  FreeList& candidates = free_list(small);
  auto best = candidates.lower_bound({bytes, 0});
  if (best == candidates.end()) {
    if (!grow(bytes, small, observer)) {
      fail(requested_bytes, observer);
    }
    best = candidates.lower_bound({bytes, 0});
  }

  const uint64_t address = best->second;
  auto entry = candidates.extract(best);
  const auto range = ranges_.find(address);
  Range rest = range->second;
  const bool was_gap = !rest.is_whole_block();
  rest.bytes -= bytes;
  if (rest.bytes > 0) {
    ranges_.emplace_hint(std::next(range), address + bytes, rest);
    entry.value() = {rest.bytes, address + bytes};
    candidates.insert(std::move(entry));
  }
  range->second.bytes = bytes;
  range->second.requested_bytes = requested_bytes;
  range->second.in_use = true;

  count_allocation(range->second, 1);
  count(small, &PoolStatistics::gaps, int{rest.bytes > 0} - int{was_gap});
  count(small, &PoolStatistics::gap_bytes,
        was_gap ? -static_cast<int64_t>(bytes) : static_cast<int64_t>(rest.bytes));
  tell(observer, {Action::Allocate, address, bytes, requested_bytes});
  return address;
}

void BlockAllocator::free(uint64_t address, MemoryObserver* observer) {
  const std::scoped_lock lock(mutex_);
  const auto range = ranges_.find(address);
  if (range == ranges_.end() || !range->second.in_use || range->second.is_freed) {
    throw Error("freed an address that is not allocated");
  }
  if (range->second.keepers > 0) {
    range->second.is_freed = true;
  } else {
    free_locked(range, observer);
  }
}

std::pair<uint64_t, uint64_t> BlockAllocator::keep(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  if (const auto after = ranges_.upper_bound(address); after != ranges_.begin()) {
    auto& [start, range] = *std::prev(after);
    if (range.in_use && address - start < range.bytes) {
      ++range.keepers;
      return {start, range.bytes};
    }
  }
  throw Error("a tensor's memory is not allocated");
}

void BlockAllocator::let_go(uint64_t start) {
  const std::scoped_lock lock(mutex_);
  const auto range = ranges_.find(start);
  if (--range->second.keepers == 0 && std::exchange(range->second.is_freed, false)) {
    free_locked(range, nullptr);
  }
}

void BlockAllocator::free_locked(Ranges::iterator range, MemoryObserver* observer) {
  const auto [address, freed] = *range;
  range->second.requested_bytes = 0;
  range->second.in_use = false;
  free_list(freed.small).emplace(freed.bytes, address);
  int64_t merged = int{merge_with_next(range)};
  if (address != freed.block) {
    if (const auto previous = std::prev(range); merge_with_next(previous)) {
      range = previous;
      ++merged;
    }
  }

  const bool is_gap = !range->second.is_whole_block();
  count_allocation(freed, -1);
  count(freed.small, &PoolStatistics::gaps, int{is_gap} - merged);
  count(freed.small, &PoolStatistics::gap_bytes,
        static_cast<int64_t>(freed.bytes) - static_cast<int64_t>(is_gap ? 0 : freed.block_bytes));
  tell(observer, {Action::Free, address, freed.bytes, freed.requested_bytes});
}

uint64_t BlockAllocator::size_of(uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  return ranges_.at(address).bytes;
}

bool BlockAllocator::merge_with_next(Ranges::iterator range) {
  const auto next = std::next(range);
  if (next == ranges_.end() || next->second.block != range->second.block || next->second.in_use ||
      range->second.in_use) {
    return false;
  }
  FreeList& candidates = free_list(range->second.small);
  candidates.erase({next->second.bytes, next->first});
  auto entry = candidates.extract({range->second.bytes, range->first});
  range->second.bytes += next->second.bytes;
  entry.value().first = range->second.bytes;
  candidates.insert(std::move(entry));
  ranges_.erase(next);
  return true;
}

bool BlockAllocator::grow(uint64_t bytes, bool small, MemoryObserver* observer) {
  // Blocks grow with the program, so that there are few of them and little of the last is idle.
  const auto reserved = static_cast<uint64_t>(statistics_.reserved_bytes.current);
  const uint64_t usual =
      small ? kSmallBlock : std::clamp(reserved / 8, kFirstLargeBlock, kLargestSharedBlock);
  const uint64_t roomy = std::min(round_up(std::max(bytes, usual), 2 * kMiB), max_block_bytes_);
  if (add_block(roomy, small, observer)) {
    return true;
  }
  ++statistics_.retries;
  release_unused_blocks_locked(observer);
  return add_block(bytes, small, observer);
}

void BlockAllocator::fail(uint64_t requested_bytes, MemoryObserver* observer) {
  ++statistics_.failures;
  tell(observer, {Action::Fail, 0, requested_bytes, requested_bytes});
  const std::string attempt = "tried to allocate " + mebibytes(requested_bytes);
  if (requested_bytes > max_block_bytes_ / kAlignment * kAlignment) {
    throw OutOfMemory(attempt + ", but the device's largest buffer is " +
                      mebibytes(max_block_bytes_));
  }
  throw OutOfMemory(attempt + ", with " + mebibytes(statistics_.allocated_bytes.current) +
                    " in use and " + mebibytes(statistics_.reserved_bytes.current) + " reserved" +
                    (limit_ == UINT64_MAX ? "" : ", of " + mebibytes(limit_) + " allowed"));
}

bool BlockAllocator::add_block(uint64_t bytes, bool small, MemoryObserver* observer) {
  if (statistics_.reserved_bytes.current + bytes > limit_) {
    return false;
  }
  const std::optional<uint64_t> block = source_.acquire(bytes);
  if (!block) {
    return false;
  }
  const Range range{.bytes = bytes, .block = *block, .block_bytes = bytes, .small = small};
  ranges_.emplace(*block, range);
  free_list(small).emplace(bytes, *block);
  count_block(range, 1);
  tell(observer, {Action::AcquireBlock, *block, bytes, bytes});
  return true;
}

void BlockAllocator::release_unused_blocks(MemoryObserver* observer) {
  const std::scoped_lock lock(mutex_);
  release_unused_blocks_locked(observer);
}

void BlockAllocator::release_unused_blocks_locked(MemoryObserver* observer) {
  for (auto next = ranges_.begin(); next != ranges_.end();) {
    const auto [address, range] = *next++;
    if (range.is_whole_block() && !range.in_use) {
      source_.release(address);
      free_list(range.small).erase({range.bytes, address});
      ranges_.erase(address);
      count_block(range, -1);
      tell(observer, {Action::ReleaseBlock, address, range.bytes, range.bytes});
    }
  }
}

void BlockAllocator::set_limit(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  limit_ = bytes;
}

MemoryStatistics BlockAllocator::statistics() const {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

BlockAllocator::Ranges BlockAllocator::ranges() const {
  const std::scoped_lock lock(mutex_);
  return ranges_;
}

void BlockAllocator::reset_peaks() {
  const std::scoped_lock lock(mutex_);
  for_each_counter(statistics_, [](Counter& counter) { counter.peak = counter.current; });
}

void BlockAllocator::reset_totals() {
  const std::scoped_lock lock(mutex_);
  for_each_counter(statistics_, [](Counter& counter) { counter.added = counter.removed = 0; });
  statistics_.retries = statistics_.failures = 0;
}

}  // namespace torch_vk::gpu
