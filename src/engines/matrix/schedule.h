#pragma once

#include "engines/matrix/tiling.h"

namespace torch_vk {

// Shares a product out so that it fills the device. Workgroups run in rounds, and a few too many
// cost a whole round.

/// The split for a kernel with tiles.
SplitK choose_split_k(const GemmShape& shape, const Tiling& tiling);

/// The split for a kernel with teams, which has so many workgroups for each chunk and advances by
/// `step`.
SplitK choose_split_k(int64_t depth, int64_t step, int64_t workgroups);

/// Where to cut the rows, or else the columns, so that the first part fills whole rounds and the
/// rest can be shared out more finely. 0 if that does not pay.
int64_t choose_cut(const GemmShape& shape, const Tiling& tiling, bool by_rows);

}  // namespace torch_vk
