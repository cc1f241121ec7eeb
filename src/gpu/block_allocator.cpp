#include "gpu/block_allocator.h"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <string>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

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

}  // namespace

void Counter::add(uint64_t amount) {
  current += static_cast<int64_t>(amount);
  added += static_cast<int64_t>(amount);
  peak = std::max(peak, current);
}

void Counter::remove(uint64_t amount) {
  current -= static_cast<int64_t>(amount);
  removed += static_cast<int64_t>(amount);
}

uint64_t BlockAllocator::allocate(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > max_block_bytes_ / kAlignment * kAlignment) {
    ++statistics_.failures;
    throw OutOfMemory("tried to allocate " + mebibytes(bytes) +
                      ", but the device's largest buffer is " + mebibytes(max_block_bytes_));
  }
  bytes = round_up(std::max<uint64_t>(bytes, 1), kAlignment);
  const bool small = bytes <= kSmallRequest;
  FreeList& candidates = free_list(small);
  auto best = candidates.lower_bound({bytes, 0});
  if (best == candidates.end()) {
    grow(bytes, small);
    best = candidates.lower_bound({bytes, 0});
  }

  const auto [available, address] = *best;
  candidates.erase(best);
  const auto range = ranges_.find(address);
  range->second.bytes = bytes;
  range->second.in_use = true;
  if (available > bytes) {
    const Range rest{available - bytes, range->second.block, small, false};
    ranges_.emplace_hint(std::next(range), address + bytes, rest);
    candidates.emplace(rest.bytes, address + bytes);
  }
  statistics_.allocations.add(1);
  statistics_.allocated_bytes.add(bytes);
  return address;
}

void BlockAllocator::free(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto range = ranges_.find(address);
  if (range == ranges_.end() || !range->second.in_use) {
    throw Error("freed an address that is not allocated");
  }
  statistics_.allocations.remove(1);
  statistics_.allocated_bytes.remove(range->second.bytes);
  range->second.in_use = false;
  free_list(range->second.small).emplace(range->second.bytes, address);
  merge_with_next(range);
  if (range != ranges_.begin()) {
    merge_with_next(std::prev(range));
  }
}

uint64_t BlockAllocator::size_of(uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  return ranges_.at(address).bytes;
}

void BlockAllocator::merge_with_next(Ranges::iterator range) {
  const auto next = std::next(range);
  if (next == ranges_.end() || next->second.block != range->second.block || next->second.in_use ||
      range->second.in_use) {
    return;
  }
  FreeList& candidates = free_list(range->second.small);
  candidates.erase({next->second.bytes, next->first});
  auto entry = candidates.extract({range->second.bytes, range->first});
  range->second.bytes += next->second.bytes;
  entry.value().first = range->second.bytes;
  candidates.insert(std::move(entry));
  ranges_.erase(next);
}

void BlockAllocator::grow(uint64_t bytes, bool small) {
  // Blocks grow with the program, so that there are few of them and little of the last is idle.
  const auto reserved = static_cast<uint64_t>(statistics_.reserved_bytes.current);
  const uint64_t usual =
      small ? kSmallBlock : std::clamp(reserved / 8, kFirstLargeBlock, kLargestSharedBlock);
  if (add_block(std::min(round_up(std::max(bytes, usual), 2 * kMiB), max_block_bytes_), small)) {
    return;
  }
  ++statistics_.retries;
  release_unused_blocks_locked();
  if (add_block(bytes, small)) {
    return;
  }
  ++statistics_.failures;
  throw OutOfMemory("tried to allocate " + mebibytes(bytes) + ", with " +
                    mebibytes(statistics_.allocated_bytes.current) + " in use and " +
                    mebibytes(statistics_.reserved_bytes.current) + " reserved" +
                    (limit_ == UINT64_MAX ? "" : ", of " + mebibytes(limit_) + " allowed"));
}

bool BlockAllocator::add_block(uint64_t bytes, bool small) {
  if (statistics_.reserved_bytes.current + bytes > limit_) {
    return false;
  }
  const std::optional<uint64_t> block = source_.acquire(bytes);
  if (!block) {
    return false;
  }
  ranges_.emplace(*block, Range{bytes, *block, small, false});
  free_list(small).emplace(bytes, *block);
  statistics_.blocks.add(1);
  statistics_.reserved_bytes.add(bytes);
  return true;
}

void BlockAllocator::release_unused_blocks() {
  const std::scoped_lock lock(mutex_);
  release_unused_blocks_locked();
}

void BlockAllocator::release_unused_blocks_locked() {
  for (auto next = ranges_.begin(); next != ranges_.end();) {
    const auto [address, range] = *next++;
    const bool whole_block =
        address == range.block && (next == ranges_.end() || next->second.block != range.block);
    if (whole_block && !range.in_use) {
      source_.release(address);
      free_list(range.small).erase({range.bytes, address});
      ranges_.erase(address);
      statistics_.blocks.remove(1);
      statistics_.reserved_bytes.remove(range.bytes);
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

std::array<Counter*, 4> BlockAllocator::counters() {
  return {&statistics_.allocations, &statistics_.allocated_bytes, &statistics_.blocks,
          &statistics_.reserved_bytes};
}

void BlockAllocator::reset_peaks() {
  const std::scoped_lock lock(mutex_);
  for (Counter* counter : counters()) {
    counter->peak = counter->current;
  }
}

void BlockAllocator::reset_totals() {
  const std::scoped_lock lock(mutex_);
  for (Counter* counter : counters()) {
    counter->added = counter->removed = 0;
  }
  statistics_.retries = statistics_.failures = 0;
}

}  // namespace torch_vk::gpu
