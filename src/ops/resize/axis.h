#pragma once

#include <optional>

#include "ops/resize/axis_map.h"

namespace torch_vk::ops {

/// plan.comp has the same numbers.
enum class ResizeMode : uint8_t {
  Nearest,
  NearestExact,
  /// What the two become in the CPU's kernels that move all channels of a pixel at once.
  Doubling,
  NearestCentre,
  Linear,
  Cubic,
  LinearAA,
  CubicAA,
  LanczosAA
};

inline bool is_nearest(ResizeMode mode) { return mode < ResizeMode::Linear; }
inline bool is_antialiased(ResizeMode mode) { return mode >= ResizeMode::LinearAA; }

/// How one axis is resized.
struct ResizedAxis {
  ResizeMode mode;
  bool align_corners;
  int64_t from;
  int64_t to;
  std::optional<double> scale;

  /// How many source pixels the filter reaches to each side, unless it is stretched.
  int64_t radius() const {
    if (mode == ResizeMode::LanczosAA) {
      return 3;
    }
    return mode == ResizeMode::Cubic || mode == ResizeMode::CubicAA ? 2 : 1;
  }

  /// The distance in the source between neighbouring results.
  template <typename Real>
  Real step() const {
    if (align_corners) {
      return to > 1 ? static_cast<Real>(from - 1) / static_cast<Real>(to - 1) : 0;
    }
    const double factor = scale.value_or(0);
    return factor > 0 ? static_cast<Real>(1 / factor)
                      : static_cast<Real>(from) / static_cast<Real>(to);
  }
};

/// Works out the map on the device, or that of the backward pass. Positions are found in `dtype`,
/// as on the CPU, since which pixels are tapped depends on their rounding.
AxisMap plan_map(const ResizedAxis& axis, at::ScalarType dtype, bool transposed);

/// The map of a filter for uint8, whose weights the CPU rounds from doubles to fixed point.
AxisMap plan_byte_map(const ResizedAxis& axis);

}  // namespace torch_vk::ops
