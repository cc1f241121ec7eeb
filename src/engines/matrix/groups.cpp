#include "engines/matrix/groups.h"

#include <algorithm>

#include "backend/allocator.h"

namespace torch_vk {
namespace {

constexpr FaultKind kBadGroupEnd{
    FaultKind::Raises::RuntimeError,
    "offsets must not decrease and must lie between 0 and {limit}, but one is {value}"};

}  // namespace

Grouping::Grouping(const std::optional<Groups>& groups, const GemmShape& shape) : shape_(shape) {
  if (!groups) {
    return;
  }
  axis_ = groups->axis;
  count_ = groups->ends.numel();
  bounds_ = allocate_tensor({count_ + 2}, at::kLong);
  Launch("engines/matrix/group_bounds.comp", at::kLong)
      .input("ends", groups->ends)
      .result("bounds", bounds_, Describe::Address)
      .scalar("extent", cuts(Groups::Of::Rows) ? shape.rows : shape.depth)
      .may_fault(kBadGroupEnd)
      .run(count_ + 2);
}

GemmShape Grouping::typical_shape() const {
  GemmShape typical = shape_;
  if (cuts(Groups::Of::Rows)) {
    typical.batches = std::min(count_, shape_.rows);
    typical.rows = ceil_div(shape_.rows, typical.batches);
  } else if (cuts(Groups::Of::Depth)) {
    typical.depth = ceil_div(shape_.depth, count_);
  }
  return typical;
}

int64_t Grouping::tiles(const Tiling& tiling) const {
  const int64_t spare_rows_of_tiles = cuts(Groups::Of::Rows) ? count_ : 0;
  return tiling.tiles(shape_) + spare_rows_of_tiles * ceil_div(shape_.columns, tiling.tile_n);
}

void Grouping::bind(Launch& launch) const {
  if (axis_) {
    launch.define(cuts(Groups::Of::Rows) ? Literal("GROUPED_ROWS") : Literal("GROUPED_DEPTH"), 1)
        .input("bounds", bounds_, Describe::Address)
        .index("groups", count_);
  }
}

}  // namespace torch_vk
