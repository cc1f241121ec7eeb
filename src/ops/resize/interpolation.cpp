// Every mode of interpolate(), as the taps that it takes along an axis.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "generated/resize.h"
#include "ops/resize/axis_map.h"

namespace torch_vk::ops {
namespace {

using Scale = std::optional<double>;

enum class Mode : uint8_t { Nearest, NearestExact, Linear, Cubic, LinearAA, CubicAA, LanczosAA };

bool is_nearest(Mode mode) { return mode <= Mode::NearestExact; }
bool is_antialiased(Mode mode) { return mode >= Mode::LinearAA; }

/// How many source pixels the mode's filter reaches to each side.
int64_t radius(Mode mode) {
  if (mode == Mode::LanczosAA) {
    return 3;
  }
  return mode == Mode::Cubic || mode == Mode::CubicAA ? 2 : 1;
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double filter(Mode mode, double distance) {
  const double x = std::abs(distance);
  if (x >= static_cast<double>(radius(mode))) {
    return 0;
  }
  if (mode == Mode::Linear || mode == Mode::LinearAA) {
    return 1 - x;
  }
  if (mode == Mode::LanczosAA) {
    return sinc(x) * sinc(x / 3);
  }
  const double a = mode == Mode::Cubic ? -0.75 : -0.5;  // of Keys' cubic convolution
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

struct Axis {
  Mode mode;
  bool align_corners;
  int64_t from;
  int64_t to;
  Scale scale;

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

  /// Rounds to float first, whatever the dtype.
  int64_t pixel_below(double x) const {
    const double floor = std::floor(static_cast<float>(x));
    return floor < static_cast<double>(from) ? static_cast<int64_t>(floor) : from - 1;
  }

  /// The rule of the CPU's kernels that move all channels of a pixel at once.
  int64_t nearest_pixel(int64_t index) const {
    const bool exact = mode == Mode::NearestExact;
    if (!exact && (to == from || to == 2 * from)) {
      return index / (to / from);
    }
    return pixel_below((static_cast<double>(index) + (exact ? 0.5 : 0)) * step<float>());
  }
};

/// Finds positions in `Real`, since which pixels are tapped depends on their rounding.
template <typename Real>
class Sampler {
 public:
  explicit Sampler(const Axis& axis) : axis_(axis), step_(axis.step<Real>()) {}

  void add_taps(AxisMap& map, int64_t index) const {
    const auto i = static_cast<Real>(index);
    if (axis_.mode == Mode::Nearest) {
      map.add_tap(axis_.pixel_below(step_ * i));
    } else if (axis_.mode == Mode::NearestExact) {
      map.add_tap(axis_.pixel_below(position(i) + 0.5));
    } else if (is_antialiased(axis_.mode)) {
      add_stretched_filter(map, step_ * (i + kHalf));
    } else {
      add_filter(map, position(i));
    }
  }

 private:
  static constexpr Real kHalf = 0.5;

  Real position(Real i) const {
    if (axis_.align_corners) {
      return step_ * i;
    }
    const Real x = std::fma(step_, i + kHalf, -kHalf);
    return axis_.mode == Mode::Cubic ? x : std::max<Real>(x, 0);
  }

  void add_filter(AxisMap& map, Real x) const {
    const int64_t below = axis_.pixel_below(x);
    const double fraction = std::clamp<Real>(x - static_cast<Real>(below), 0, 1);
    for (int64_t tap = 1 - radius(axis_.mode); tap <= radius(axis_.mode); ++tap) {
      map.add_tap(below + tap, filter(axis_.mode, static_cast<double>(tap) - fraction));
    }
  }

  /// Shrinking widens the filter. What lies outside the image is left out, and the rest rescaled.
  void add_stretched_filter(AxisMap& map, Real center) const {
    const Real stretch = std::max<Real>(step_, 1);
    const Real reach = stretch * static_cast<Real>(radius(axis_.mode));
    const auto bound = [&](Real x) {
      return static_cast<int64_t>(std::clamp(x + 0.5, 0.0, static_cast<double>(axis_.from)));
    };
    const int64_t first = bound(center - reach);
    c10::SmallVector<double, 16> weights;
    double total = 0;
    for (int64_t pixel = first; pixel < bound(center + reach); ++pixel) {
      weights.push_back(filter(axis_.mode, (static_cast<Real>(pixel) - center + 0.5) / stretch));
      total += weights.back();
    }
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      map.add_tap(first + tap, total == 0 ? weights[tap] : weights[tap] / total);
    }
  }

  Axis axis_;
  Real step_;
};

template <typename AddTaps>
AxisMap tabulate(const Axis& axis, const AddTaps& add_taps) {
  AxisMap map(axis.from);
  for (int64_t index = 0; index < axis.to; ++index) {
    map.add_row();
    add_taps(map, index);
  }
  return map;
}

template <typename Real>
AxisMap sampled_map(const Axis& axis) {
  const Sampler<Real> sampler(axis);
  return tabulate(axis, [&](AxisMap& map, int64_t index) { sampler.add_taps(map, index); });
}

/// The CPU's kernels disagree where a scale factor is not the ratio of the sizes, and on some ties.
/// This picks the rule of the kernel that the CPU would run.
class Interpolation {
 public:
  Interpolation(Mode mode, bool align_corners, std::initializer_list<Scale> scales)
      : mode_(mode), align_corners_(align_corners), scales_(scales) {}

  void forward(const at::Tensor& self, const at::Tensor& out) const {
    const at::ScalarType dtype = self.scalar_type();
    TORCH_CHECK_NOT_IMPLEMENTED(
        at::isFloatingType(dtype) || (dtype == at::kByte && (is_nearest(mode_) || self.dim() == 4)),
        "interpolation is not implemented for ", dtype);
    const bool by_pixel = (self.dim() == 4 && out.size(2) + out.size(3) <= 128) ||
                          (self.dim() > 3 && self.size(1) > 3 && is_channels_last(self));
    const bool keeps_equal_sizes =
        is_antialiased(mode_) || (dtype == at::kByte && !is_nearest(mode_));
    apply_maps(maps(self, out, by_pixel, keeps_equal_sizes), self, out);
  }

  void backward(const at::Tensor& grad_output, const at::Tensor& grad_input) const {
    const bool keeps_equal_sizes =
        mode_ == Mode::Cubic && grad_output.sizes() == grad_input.sizes();
    std::vector<AxisMap> all = maps(grad_input, grad_output, /*by_pixel=*/true, keeps_equal_sizes);
    std::ranges::transform(all, all.begin(), &AxisMap::transposed);
    apply_maps(all, grad_output, grad_input);
  }

 private:
  static bool is_channels_last(const at::Tensor& image) {
    return image.is_contiguous(image.dim() == 4 ? at::MemoryFormat::ChannelsLast
                                                : at::MemoryFormat::ChannelsLast3d);
  }

  std::vector<AxisMap> maps(const at::Tensor& input, const at::Tensor& output, bool by_pixel,
                            bool keeps_equal_sizes) const {
    const at::ScalarType dtype = input.scalar_type();
    const bool in_double = dtype == at::kDouble || (dtype == at::kByte && !is_nearest(mode_));
    std::vector<AxisMap> all;
    for (int64_t dim = 2; dim < input.dim(); ++dim) {
      const Axis axis{mode_, align_corners_, input.size(dim), output.size(dim), scales_[dim - 2]};
      if (axis.from == axis.to && (keeps_equal_sizes || mode_ == Mode::Linear)) {
        all.push_back(tabulate(axis, [](AxisMap& map, int64_t index) { map.add_tap(index); }));
      } else if (is_nearest(mode_) && by_pixel) {
        all.push_back(tabulate(
            axis, [&](AxisMap& map, int64_t index) { map.add_tap(axis.nearest_pixel(index)); }));
      } else {
        all.push_back(in_double ? sampled_map<double>(axis) : sampled_map<float>(axis));
      }
    }
    return all;
  }

  Mode mode_;
  bool align_corners_;
  c10::SmallVector<Scale, 3> scales_;
};

}  // namespace

// The operators differ in their settings: a scale for each axis, and align_corners unless nearest.
#define DEFINE_INTERPOLATION(name, interpolation, ...)                                            \
  void name##_out(const at::Tensor& self, at::IntArrayRef /*output_size*/, __VA_ARGS__,           \
                  const at::Tensor& out) {                                                        \
    (interpolation).forward(self, out);                                                           \
  }                                                                                               \
  void name##_backward_grad_input(const at::Tensor& grad_output, at::IntArrayRef /*output_size*/, \
                                  at::IntArrayRef /*input_size*/, __VA_ARGS__,                    \
                                  const at::Tensor& grad_input) {                                 \
    (interpolation).backward(grad_output, grad_input);                                            \
  }
#define DEFINE_NEAREST(name, mode)                                                     \
  DEFINE_INTERPOLATION(name##1d, Interpolation(mode, false, {w}), Scale w)             \
  DEFINE_INTERPOLATION(name##2d, Interpolation(mode, false, {h, w}), Scale h, Scale w) \
  DEFINE_INTERPOLATION(name##3d, Interpolation(mode, false, {d, h, w}), Scale d, Scale h, Scale w)
#define DEFINE_2D(name, mode) \
  DEFINE_INTERPOLATION(name, Interpolation(mode, align, {h, w}), bool align, Scale h, Scale w)

DEFINE_NEAREST(upsample_nearest, Mode::Nearest)
DEFINE_NEAREST(_upsample_nearest_exact, Mode::NearestExact)
DEFINE_INTERPOLATION(upsample_linear1d, Interpolation(Mode::Linear, align, {w}), bool align,
                     Scale w)
DEFINE_INTERPOLATION(upsample_trilinear3d, Interpolation(Mode::Linear, align, {d, h, w}),
                     bool align, Scale d, Scale h, Scale w)
DEFINE_2D(upsample_bilinear2d, Mode::Linear)
DEFINE_2D(upsample_bicubic2d, Mode::Cubic)
DEFINE_2D(_upsample_bilinear2d_aa, Mode::LinearAA)
DEFINE_2D(_upsample_bicubic2d_aa, Mode::CubicAA)
#ifdef TORCH_VK_HAS__upsample_lanczos2d_aa_out
DEFINE_2D(_upsample_lanczos2d_aa, Mode::LanczosAA)
#endif

}  // namespace torch_vk::ops
