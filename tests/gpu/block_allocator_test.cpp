#include "gpu/block_allocator.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <thread>
#include <vector>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

constexpr uint64_t kMiB = uint64_t{1} << 20;
constexpr uint64_t kUnit = BlockAllocator::kAlignment;
constexpr uint64_t kLargestBlock = 256 * kMiB;

/// Hands out blocks that touch each other, which tempts the allocator to merge across them.
struct FakeSource final : BlockSource {
  std::optional<uint64_t> acquire(uint64_t bytes) override {
    if (bytes > available) {
      return std::nullopt;
    }
    available -= bytes;
    blocks.emplace(next, bytes);
    return std::exchange(next, next + bytes);
  }

  void release(uint64_t block) override {
    available += blocks.at(block);
    blocks.erase(block);
  }

  bool one_block_holds(uint64_t address, uint64_t bytes) const {
    const auto after = blocks.upper_bound(address);
    return after != blocks.begin() &&
           address + bytes <= std::prev(after)->first + std::prev(after)->second;
  }

  uint64_t available = UINT64_MAX;
  uint64_t next = kMiB;
  std::map<uint64_t, uint64_t> blocks;
};

class BlockAllocatorTest : public testing::Test {
 protected:
  FakeSource source_;
  BlockAllocator allocator_{source_, kLargestBlock};
};

TEST_F(BlockAllocatorTest, SplitsABlockIntoAlignedPieces) {
  const uint64_t first = allocator_.allocate(0);
  EXPECT_EQ(allocator_.allocate(kUnit + 1), first + kUnit);
  EXPECT_EQ(allocator_.allocate(1), first + 3 * kUnit);
  EXPECT_EQ(source_.blocks.size(), 1);
}

TEST_F(BlockAllocatorTest, MergesBothNeighbours) {
  const uint64_t left = allocator_.allocate(kUnit);
  const uint64_t middle = allocator_.allocate(kUnit);
  const uint64_t right = allocator_.allocate(kUnit);
  allocator_.allocate(kUnit);
  allocator_.free(left);
  allocator_.free(right);
  allocator_.free(middle);
  EXPECT_EQ(allocator_.allocate(3 * kUnit), left);
}

TEST_F(BlockAllocatorTest, DoesNotMergeAcrossBlocks) {
  const uint64_t first = allocator_.allocate(64 * kMiB);
  allocator_.free(allocator_.allocate(64 * kMiB));
  allocator_.free(first);
  EXPECT_TRUE(source_.one_block_holds(allocator_.allocate(128 * kMiB), 128 * kMiB));
}

TEST_F(BlockAllocatorTest, TakesTheTightestHole) {
  const uint64_t wide = allocator_.allocate(4 * kUnit);
  allocator_.allocate(kUnit);
  const uint64_t tight = allocator_.allocate(2 * kUnit);
  allocator_.allocate(kUnit);
  allocator_.free(wide);
  allocator_.free(tight);
  EXPECT_EQ(allocator_.allocate(2 * kUnit), tight);
}

TEST_F(BlockAllocatorTest, SmallRequestPinsNoLargeBlock) {
  allocator_.free(allocator_.allocate(100 * kMiB));
  const uint64_t small = allocator_.allocate(1);
  allocator_.release_unused_blocks();
  EXPECT_TRUE(source_.one_block_holds(small, 1));
  EXPECT_LT(allocator_.statistics().reserved_bytes.current, 100 * kMiB);
}

TEST_F(BlockAllocatorTest, ReleasesItsCacheAndRetries) {
  source_.available = 100 * kMiB;
  allocator_.free(allocator_.allocate(60 * kMiB));
  allocator_.allocate(80 * kMiB);
  EXPECT_EQ(source_.available, 20 * kMiB);
  EXPECT_EQ(allocator_.statistics().retries, 1);
  EXPECT_EQ(allocator_.statistics().failures, 0);
}

TEST_F(BlockAllocatorTest, UsesTheLastBytes) {
  source_.available = kUnit;
  allocator_.allocate(kUnit);
  EXPECT_EQ(source_.available, 0);
}

TEST_F(BlockAllocatorTest, SurvivesRunningOut) {
  source_.available = 100 * kMiB;
  const uint64_t live = allocator_.allocate(60 * kMiB);
  EXPECT_THROW(allocator_.allocate(60 * kMiB), OutOfMemory);
  EXPECT_EQ(allocator_.statistics().failures, 1);
  allocator_.free(live);
  EXPECT_EQ(allocator_.allocate(60 * kMiB), live);
}

TEST_F(BlockAllocatorTest, KeepsWithinItsLimit) {
  allocator_.set_limit(10 * kMiB);
  allocator_.allocate(10 * kMiB);
  EXPECT_THROW(allocator_.allocate(1), OutOfMemory);
  allocator_.set_limit(UINT64_MAX);
  EXPECT_NO_THROW(allocator_.allocate(1));
}

TEST_F(BlockAllocatorTest, RefusesMoreThanTheLargestBlock) {
  EXPECT_THROW(allocator_.allocate(kLargestBlock + 1), OutOfMemory);
  EXPECT_THROW(allocator_.allocate(UINT64_MAX), OutOfMemory);
  EXPECT_NO_THROW(allocator_.allocate(kLargestBlock));
}

TEST_F(BlockAllocatorTest, RefusesToFreeWhatIsNotAllocated) {
  const uint64_t address = allocator_.allocate(kUnit);
  EXPECT_THROW(allocator_.free(address + 1), Error);
  allocator_.free(address);
  EXPECT_THROW(allocator_.free(address), Error);
}

TEST_F(BlockAllocatorTest, CountsAndResets) {
  allocator_.allocate(kUnit);
  allocator_.free(allocator_.allocate(2 * kUnit));
  const Counter before = allocator_.statistics().allocated_bytes;
  EXPECT_EQ(before.current, kUnit);
  EXPECT_EQ(before.peak, 3 * kUnit);
  EXPECT_EQ(before.added, 3 * kUnit);
  EXPECT_EQ(before.removed, 2 * kUnit);

  allocator_.reset_peaks();
  allocator_.reset_totals();
  const Counter after = allocator_.statistics().allocated_bytes;
  EXPECT_EQ(after.current, kUnit);
  EXPECT_EQ(after.peak, kUnit);
  EXPECT_EQ(after.added, 0);
  EXPECT_EQ(after.removed, 0);
}

void expect_statistics_of_ranges(const BlockAllocator& allocator) {
  MemoryStatistics left = allocator.statistics();
  for (const auto& [address, range] : allocator.ranges()) {
    for (PoolStatistics* pool :
         {static_cast<PoolStatistics*>(&left), range.small ? &left.small : &left.large}) {
      pool->requested_bytes.change(-static_cast<int64_t>(range.requested_bytes));
      if (!range.in_use && !range.is_whole_block()) {
        pool->gaps.change(-1);
        pool->gap_bytes.change(-static_cast<int64_t>(range.bytes));
      }
    }
  }
  for (const PoolStatistics* pool :
       {static_cast<PoolStatistics*>(&left), &left.small, &left.large}) {
    EXPECT_EQ(pool->requested_bytes.current, 0);
    EXPECT_EQ(pool->gaps.current, 0);
    EXPECT_EQ(pool->gap_bytes.current, 0);
  }
}

TEST_F(BlockAllocatorTest, RandomAllocationsNeverOverlap) {
  std::mt19937_64 random(1);
  std::map<uint64_t, uint64_t> live;
  for (int step = 0; step < 20000; ++step) {
    if (live.size() > random() % 200) {
      const auto victim = std::next(live.begin(), static_cast<int>(random() % live.size()));
      allocator_.free(victim->first);
      live.erase(victim);
    } else {
      const uint64_t scale = uint64_t{1} << (random() % 27);
      const uint64_t bytes = 1 + random() % scale;
      const uint64_t address = allocator_.allocate(bytes);
      ASSERT_EQ(address % kUnit, 0);
      ASSERT_TRUE(source_.one_block_holds(address, bytes));
      const auto next = live.lower_bound(address);
      ASSERT_TRUE(next == live.end() || address + bytes <= next->first);
      ASSERT_TRUE(next == live.begin() || std::prev(next)->second <= address);
      live.emplace(address, address + bytes);
    }
    if (step % 500 == 0) {
      expect_statistics_of_ranges(allocator_);
      allocator_.release_unused_blocks();
    }
  }
  for (const auto& [address, end] : live) {
    allocator_.free(address);
  }
  allocator_.release_unused_blocks();
  EXPECT_TRUE(source_.blocks.empty());
  EXPECT_EQ(allocator_.statistics().reserved_bytes.current, 0);
}

TEST_F(BlockAllocatorTest, ServesThreads) {
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([this] {
      for (uint64_t bytes = 1; bytes <= 5000; ++bytes) {
        allocator_.free(allocator_.allocate(bytes));
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(allocator_.statistics().allocations.removed, 4 * 5000);
  EXPECT_EQ(allocator_.statistics().allocated_bytes.current, 0);
}

}  // namespace
}  // namespace torch_vk::gpu
