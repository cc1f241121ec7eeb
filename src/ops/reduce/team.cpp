#include "ops/reduce/team.h"

#include <algorithm>
#include <bit>

#include "ops/elementwise/operands.h"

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

void run_by_rows(Launch& launch, const View& rows, std::initializer_list<View> tensors) {
  constexpr int64_t kHeldPackets = 8;
  const int64_t length = rows.sizes[1];
  const int64_t spacing = rows.sizes[2];
  const int64_t count = rows.sizes[0] * spacing;
  const bool wide =
      spacing == 1 && rows.numel() >= kMinVectorizedElements && length % kVectorWidth == 0 &&
      std::ranges::all_of(tensors, [](const View& tensor) {
        return !tensor.defined() || tensor.address % (kVectorWidth * tensor.element_size()) == 0;
      });
  const int64_t packets = wide ? length / kVectorWidth : length;
  const Teams teams(launch.capabilities(), count, packets, /*strided=*/spacing > 1);
  teams.bind(launch)
      .define("WIDTH", wide ? kVectorWidth : 1)
      .define("HELD_PACKETS", wide && packets <= kHeldPackets * teams.size() ? kHeldPackets : 0)
      .index("rows", count)
      .index("row_length", length)
      .divisors("spacing", spacing)
      .run_groups(teams.groups());
}

}  // namespace torch_vk::ops
