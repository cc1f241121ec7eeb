#pragma once

#include "engines/matrix/gemm.h"
#include "engines/matrix/tiling.h"
#include "kernel/launch.h"

namespace torch_vk {

/// What a product's groups, if it has any, mean for the tiled kernel; see groups.glsl.
class Grouping {
 public:
  /// Launches the check of the groups' ends.
  Grouping(const std::optional<Groups>& groups, const GemmShape& shape);

  bool cuts(Groups::Of axis) const { return axis_ == axis; }
  /// The products that groups of equal length would make.
  GemmShape typical_shape() const;
  /// Enough for any lengths.
  int64_t tiles(const Tiling& tiling) const;
  void bind(Launch& launch) const;

 private:
  GemmShape shape_;
  std::optional<Groups::Of> axis_;
  int64_t count_ = 0;
  at::Tensor bounds_;
};

}  // namespace torch_vk
