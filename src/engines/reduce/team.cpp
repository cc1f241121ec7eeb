#include "engines/reduce/team.h"

#include <algorithm>
#include <bit>

#include "engines/elementwise/operands.h"

namespace torch_vk {

Teams::Teams(int64_t rows, int64_t length, bool strided) : rows_(rows), strided_(strided) {
  const int64_t share = tuning().team_elements_per_thread;
  const auto side_by_side = static_cast<int64_t>(std::bit_ceil(
      static_cast<uint64_t>(strided ? std::min(rows, tuning().team_coalesced_rows) : 1)));
  while (size() < kWorkgroupSize / side_by_side && size() * share < length) {
    ++shift_;
  }
}

Launch& Teams::bind(Launch& launch) const {
  return launch.define("TEAMS_INTERLEAVED", static_cast<int64_t>(strided_))
      .scalar("team_shift", shift_, at::kInt);
}

void run_by_rows(Launch& launch, const View& rows, std::initializer_list<View> tensors) {
  const int64_t held = tuning().team_held_vectors;
  const int64_t length = rows.sizes[1];
  const int64_t spacing = rows.sizes[2];
  const int64_t count = rows.sizes[0] * spacing;
  const bool wide =
      spacing == 1 && rows.numel() >= tuning().min_vectorized_elements &&
      length % kVectorWidth == 0 && std::ranges::all_of(tensors, [](const View& tensor) {
        return !tensor.defined() || tensor.address % (kVectorWidth * tensor.element_size()) == 0;
      });
  const int64_t vectors = wide ? length / kVectorWidth : length;
  const Teams teams(count, vectors, /*strided=*/spacing > 1);
  teams.bind(launch)
      .define("WIDTH", wide ? kVectorWidth : 1)
      .define("HELD_VECTORS", wide && vectors <= held * teams.size() ? held : 0)
      .index("rows", count)
      .index("row_length", length)
      .divisors("spacing", spacing)
      .run_workgroups(teams.workgroups());
}

}  // namespace torch_vk
