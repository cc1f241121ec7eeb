#include "engines/reduce/team.h"

#include <algorithm>
#include <bit>

namespace torch_vk {

Teams::Teams(int64_t rows, int64_t length, bool strided, int64_t share, int64_t workgroup_size)
    : rows_(rows), workgroup_size_(workgroup_size), strided_(strided) {
  const auto side_by_side = static_cast<int64_t>(std::bit_ceil(
      static_cast<uint64_t>(strided ? std::min(rows, tuning().team_coalesced_rows) : 1)));
  while (size() < workgroup_size / side_by_side && size() * share < length) {
    ++shift_;
  }
}

void Teams::fill_device(int64_t length) {
  while (workgroups() < 2 * tuning().compute_units && size() < std::min(length, workgroup_size_)) {
    grow();
  }
}

Launch& Teams::bind(Launch& launch) const {
  // The members of a strided team are mostly in different subgroups.
  if (!strided_) {
    launch.use_subgroups();
  }
  return launch.define("TEAMS_INTERLEAVED", static_cast<int64_t>(strided_))
      .scalar("team_shift", shift_, at::kInt);
}

}  // namespace torch_vk
