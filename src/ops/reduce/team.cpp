#include "ops/reduce/team.h"

#include <algorithm>
#include <bit>

namespace torch_vk::ops {

Teams::Teams(const gpu::Capabilities& capabilities, int64_t rows, int64_t length, bool strided)
    : rows_(rows), strided_(strided) {
  constexpr int64_t kCoalescedThreads = 32;
  constexpr int64_t kElementsPerThread = 8;
  // A processor gains nothing from coalesced loads, and pays dearly for barriers.
  const int64_t share = capabilities.software ? 64 * kElementsPerThread : kElementsPerThread;
  const auto side_by_side = static_cast<int64_t>(
      std::bit_ceil(static_cast<uint64_t>(strided ? std::min(rows, kCoalescedThreads) : 1)));
  while (size() < kGroupSize / side_by_side && size() * share < length) {
    ++shift_;
  }
}

Launch& Teams::bind(Launch& launch) const {
  return launch.define("TEAMS_INTERLEAVED", static_cast<int64_t>(strided_))
      .scalar("team_shift", shift_, at::kInt);
}

}  // namespace torch_vk::ops
