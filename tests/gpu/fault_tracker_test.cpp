#include "gpu/fault_tracker.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace torch_vk::gpu {
namespace {

class FaultTrackerTest : public testing::Test {
 protected:
  /// A launch with a check, which fails unless `value` is 0.
  void launch(const std::vector<Access>& accesses, int64_t value, Position position,
              Check::Repeats repeats = Check::Repeats::No) {
    const size_t report = tracker_.follow(accesses, {0, repeats, thread_}, position);
    reports_.at(report) = {value != 0, 0, value};
  }

  /// The value of the fault that a read raises, or 0.
  int64_t read(uint64_t begin, uint64_t end) {
    return tracker_.tell_reader(begin, end, thread_).value_or(Fault()).value;
  }

  std::shared_ptr<const void> thread_ = std::make_shared<char>();
  std::array<Report, 16> reports_{};
  FaultTracker tracker_{reports_};
};

TEST_F(FaultTrackerTest, PassedChecksLeaveNothingBehind) {
  launch({{0, 8, Use::Overwrite}}, 0, 1);
  tracker_.forget(0, 8);
  launch({{0, 8, Use::Overwrite}}, 0, 2);
  tracker_.resolve(1);
  EXPECT_EQ(tracker_.logged_commands(), 1);
  tracker_.resolve(2);
  EXPECT_FALSE(tracker_.is_watching());
}

TEST_F(FaultTrackerTest, RepeatedCheckIsAwaitedOnlyAfterAFailure) {
  launch({{0, 8, Use::Overwrite}}, 9, 1);
  launch({{8, 16, Use::Overwrite}}, 9, 2, Check::Repeats::Surely);
  EXPECT_EQ(tracker_.last_check(Checks::All), 2);
  EXPECT_EQ(tracker_.last_check(Checks::OfNewValues), 1);
  tracker_.resolve(1);
  EXPECT_EQ(tracker_.last_check(Checks::OfNewValues), 2);
  tracker_.resolve(2);
  EXPECT_EQ(tracker_.untold().size(), 1);
  EXPECT_EQ(read(8, 16), 9);
  EXPECT_TRUE(tracker_.untold().empty());
}

TEST_F(FaultTrackerTest, TasksShareOnlyTaskZero) {
  launch({{0, 1, Use::Overwrite}}, 9, 1);
  tracker_.follow(std::vector<Access>{{0, 1, Use::Read, 1},
                                      {1, 2, Use::Overwrite, 1},
                                      {2, 3, Use::Overwrite, 2},
                                      {3, 4, Use::Overwrite}});
  tracker_.follow(std::vector<Access>{{0, 1, Use::Read}, {4, 5, Use::Overwrite, 1}});
  tracker_.resolve(1);
  EXPECT_EQ(read(1, 2), 9);
  EXPECT_EQ(read(2, 3), 0);
  EXPECT_EQ(read(3, 4), 9);
  EXPECT_EQ(read(4, 5), 9);
}

TEST_F(FaultTrackerTest, AgreesWithAModelOfEachByte) {
  constexpr size_t kBytes = 256;
  std::vector<char> failed(kBytes);
  std::mt19937 random(1);
  const auto draw = [&](Use use) {
    const uint64_t begin = random() % (kBytes - 16);
    return Access{begin, begin + 1 + random() % (use == Use::Overwrite ? 16 : 4), use};
  };
  const auto has_failed = [&](const Access& access) {
    return std::ranges::count(std::span(failed).subspan(access.begin, access.end - access.begin),
                              1) > 0;
  };
  for (Position position = 1; position < 5000; ++position) {
    const Access input = draw(Use::Read);
    const Access output = draw(random() % 4 == 0 ? Use::Update : Use::Overwrite);
    const bool fails = random() % 16 == 0;
    if (fails || random() % 4 == 0) {
      launch({input, output}, fails ? 9 : 0, position);
    } else {
      tracker_.follow(std::array{input, output});
    }
    const bool result =
        fails || has_failed(input) || (output.use == Use::Update && has_failed(output));
    std::ranges::fill(std::span(failed).subspan(output.begin, output.end - output.begin), result);
    if (position % reports_.size() == 0) {
      tracker_.resolve(position);
      for (uint64_t byte = 0; byte < kBytes; ++byte) {
        ASSERT_EQ(read(byte, byte + 1) != 0, failed[byte] == 1) << position << ", byte " << byte;
      }
    }
  }
}

}  // namespace
}  // namespace torch_vk::gpu
