// Every mode of interpolate(), as a map for each axis.

#include "backend/argument_checks.h"
#include "generated/resize.h"
#include "ops/resize/axis.h"

namespace torch_vk::ops {
namespace {

using Scale = std::optional<double>;
using Mode = ResizeMode;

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
    run({.backward = false, .by_pixel = by_pixel, .keeps_equal_sizes = keeps_equal_sizes}, self,
        out);
  }

  void backward(const at::Tensor& grad_output, const at::Tensor& grad_input) const {
    const bool keeps_equal_sizes =
        mode_ == Mode::Cubic && grad_output.sizes() == grad_input.sizes();
    run({.backward = true, .by_pixel = true, .keeps_equal_sizes = keeps_equal_sizes}, grad_output,
        grad_input);
  }

 private:
  struct Rule {
    bool backward;
    /// Whether the CPU's kernel moves all channels of a pixel at once.
    bool by_pixel;
    bool keeps_equal_sizes;
  };

  static bool is_channels_last(const at::Tensor& image) {
    return image.is_contiguous(image.dim() == 4 ? at::MemoryFormat::ChannelsLast
                                                : at::MemoryFormat::ChannelsLast3d);
  }

  static AxisMap map_of(ResizedAxis axis, const Rule& rule, at::ScalarType dtype) {
    const bool moves_pixels = is_nearest(axis.mode) && rule.by_pixel;
    if (axis.from == axis.to && (rule.keeps_equal_sizes || axis.mode == Mode::Linear ||
                                 (axis.mode == Mode::Nearest && moves_pixels) ||
                                 (is_nearest(axis.mode) && axis.step<double>() == 1))) {
      return {};
    }
    if (dtype == at::kByte && !is_nearest(axis.mode)) {
      return plan_byte_map(axis);
    }
    if (moves_pixels && axis.mode == Mode::NearestExact) {
      axis.mode = Mode::NearestCentre;
    } else if (moves_pixels && axis.to == 2 * axis.from) {
      axis.mode = Mode::Doubling;
    }
    return plan_map(axis, dtype == at::kDouble && !moves_pixels ? dtype : at::kFloat,
                    rule.backward);
  }

  void run(const Rule& rule, const at::Tensor& source, const at::Tensor& result) const {
    check_dtype(source, result.scalar_type());
    if (result.numel() == 0) {
      return;
    }
    const at::Tensor& input = rule.backward ? result : source;
    const at::Tensor& output = rule.backward ? source : result;
    c10::SmallVector<AxisMap, 3> maps;
    for (int64_t dim = 2; dim < input.dim(); ++dim) {
      maps.push_back(
          map_of({mode_, align_corners_, input.size(dim), output.size(dim), scales_[dim - 2]}, rule,
                 source.scalar_type()));
    }
    apply_maps({maps.data(), maps.size()}, source, result);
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
