#include "gpu/hazard_tracker.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace torch_vk::gpu {
namespace {

Access reads(uint64_t begin, uint64_t end) { return {begin, end, Use::Read}; }
Access writes(uint64_t begin, uint64_t end) { return {begin, end, Use::Update}; }

class HazardTrackerTest : public testing::Test {
 protected:
  bool needs_barrier(const std::vector<Access>& accesses) { return tracker_.admit(accesses); }

  HazardTracker tracker_;
};

TEST_F(HazardTrackerTest, CommandDoesNotConflictWithItself) {
  EXPECT_FALSE(needs_barrier({reads(0, 8), writes(0, 8)}));
}

TEST_F(HazardTrackerTest, ReadsShareBytes) {
  EXPECT_FALSE(needs_barrier({reads(0, 8)}));
  EXPECT_FALSE(needs_barrier({reads(0, 8)}));
}

TEST_F(HazardTrackerTest, OneSharedByteWithAWriteIsAHazard) {
  EXPECT_FALSE(needs_barrier({writes(0, 8)}));
  EXPECT_TRUE(needs_barrier({reads(7, 16)})) << "read after write";
  EXPECT_TRUE(needs_barrier({writes(15, 24)})) << "write after read";
  EXPECT_TRUE(needs_barrier({writes(0, 16)})) << "write after write";
}

TEST_F(HazardTrackerTest, AdjacentAndEmptyRangesShareNothing) {
  EXPECT_FALSE(needs_barrier({writes(8, 16)}));
  EXPECT_FALSE(needs_barrier({writes(0, 8), writes(16, 24), writes(12, 12)}));
}

TEST_F(HazardTrackerTest, RemembersEveryCommandSinceTheBarrier) {
  EXPECT_FALSE(needs_barrier({writes(0, 8)}));
  EXPECT_FALSE(needs_barrier({writes(8, 16)}));
  EXPECT_TRUE(needs_barrier({reads(32, 40), reads(0, 1)}));
  EXPECT_FALSE(needs_barrier({reads(8, 16)})) << "the barrier covered this write too";
}

TEST_F(HazardTrackerTest, ClearForgets) {
  EXPECT_FALSE(needs_barrier({writes(0, 8)}));
  tracker_.clear();
  EXPECT_FALSE(needs_barrier({writes(0, 8)}));
}

TEST_F(HazardTrackerTest, BoundsItsSearch) {
  for (uint64_t i = 0; i < HazardTracker::kMaxRanges; ++i) {
    EXPECT_FALSE(needs_barrier({writes(i, i + 1)}));
  }
  EXPECT_TRUE(needs_barrier({reads(1000, 1001)}));
}

TEST_F(HazardTrackerTest, AgreesWithAModelOfEachByte) {
  enum class State : uint8_t { None, Read, Written };
  constexpr size_t kBytes = 128;
  std::vector<State> bytes(kBytes, State::None);
  std::mt19937 random(1);
  for (int command = 0; command < 5000; ++command) {
    const uint64_t begin = random() % (kBytes - 16);
    const uint64_t end = begin + 1 + random() % 16;
    const Access access = random() % 3 == 0 ? writes(begin, end) : reads(begin, end);
    bool hazard = false;
    for (uint64_t i = access.begin; i < access.end; ++i) {
      hazard |= bytes[i] == State::Written || (bytes[i] == State::Read && access.writes());
    }
    ASSERT_EQ(needs_barrier({access}), hazard) << "command " << command;
    if (hazard) {
      bytes.assign(kBytes, State::None);
    }
    for (uint64_t i = access.begin; i < access.end; ++i) {
      bytes[i] = access.writes() ? State::Written : State::Read;
    }
  }
}

}  // namespace
}  // namespace torch_vk::gpu
