#pragma once

#include <ATen/core/Tensor.h>

#include <span>

namespace torch_vk::ops {

/// A sparse matrix that resizes one axis: each position of the result is a weighted sum of a few
/// neighbouring positions of the source, its taps.
struct AxisMap {
  /// [positions, 4]: the first tap, the end of the taps, the place of the first weight, and the
  /// distance to the next. Undefined if the axis stays as it is.
  at::Tensor rows;
  /// Undefined if they are all 1.
  at::Tensor weights;
  /// About the most taps of a row.
  int64_t width = 1;
  /// Of weights in fixed point.
  int64_t fraction_bits = 0;
};

/// Applies a map to each of the last axes, of which there are three at most. Weights
/// meet uint8 in fixed point, one axis after another, as on the CPU.
void apply_maps(std::span<const AxisMap> maps, const at::Tensor& source, const at::Tensor& result);

}  // namespace torch_vk::ops
