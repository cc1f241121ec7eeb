#include "ops/convolution/passes.h"

#include <c10/util/accumulate.h>

#include "backend/allocator.h"
#include "engines/elementwise/operands.h"
#include "engines/matrix/gemm.h"
#include "kernel/launch.h"
#include "ops/convolution/direct.h"
#include "ops/convolution/operands.h"
#include "ops/convolution/phases.h"
#include "ops/convolution/winograd.h"

namespace torch_vk::ops {
namespace {

at::MemoryFormat channels_last(const at::Tensor& tensor) {
  return tensor.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d;
}

bool has_vectors_of_pixels(const at::Tensor& image) {
  return image.is_contiguous() &&
         c10::multiply_integers(image.sizes().slice(2)) % widest_vector(image.scalar_type()) == 0;
}

bool is_pointwise(const ConvolutionGeometry& geometry, const at::Tensor& weight) {
  return std::ranges::max(weight.sizes().slice(2)) == 1 && std::ranges::max(geometry.stride) == 1 &&
         std::ranges::max(geometry.padding) == 0;
}

Window forward_window(const ConvolutionGeometry& geometry, const at::Tensor& weight,
                      const at::Tensor& output) {
  Window window{.pixels = spatial_sizes(output),
                .taps = spatial_sizes(weight),
                .stride = View::Extents(geometry.stride),
                .dilation = View::Extents(geometry.dilation)};
  for (const int64_t padding : geometry.padding) {
    window.origin.push_back(-padding);
  }
  return window;
}

/// A first layer has too few channels for a vector. Copying the taps of each row into the channels
/// gives it enough, and leaves a convolution whose window is one column.
class Unfolding {
 public:
  Unfolding(const ConvolutionGeometry& geometry, const at::Tensor& weight)
      : whole_(geometry),
        taps_(weight.size(3)),
        channels_(channels_for(weight)),
        stride_{geometry.stride[0], 1},
        padding_{geometry.padding[0], 0},
        dilation_{geometry.dilation[0], 1} {}

  /// Only matrix units wait for their loads, and the copy must be smaller than the output.
  static bool pays(const ConvolutionGeometry& geometry, const at::Tensor& input,
                   const at::Tensor& weight, const at::Tensor& output) {
    return input.size(1) <= tuning().convolution_unfolded_channels && input.dim() == 4 &&
           geometry.groups == 1 && uses_matrix_units(weight.scalar_type()) &&
           is_worth_copying(weight, output) &&
           channels_for(weight) * input.size(2) <= output.size(1) * output.size(2);
  }

  ConvolutionGeometry geometry() const { return {stride_, padding_, dilation_, 1}; }

  at::Tensor image(const at::Tensor& input, const at::Tensor& output) const {
    return unfold(input, output.size(3), {whole_.stride[1], whole_.padding[1], whole_.dilation[1]});
  }

  at::Tensor weight(const at::Tensor& weight) const { return unfold(weight, 1, {1, 0, 1}); }

  at::Tensor allocate(const at::Tensor& like, int64_t width) const {
    return allocate_tensor({like.size(0), channels_, like.size(2), width}, like.scalar_type(),
                           at::MemoryFormat::ChannelsLast);
  }

 private:
  static int64_t channels_for(const at::Tensor& weight) {
    const int64_t width = widest_vector(weight.scalar_type());
    return ceil_div(weight.size(1) * weight.size(3), width) * width;
  }

  at::Tensor unfold(const at::Tensor& source, int64_t width,
                    const std::array<int64_t, 3>& stride_padding_dilation) const {
    at::Tensor target = allocate(source, width);
    Launch("ops/convolution/unfold.comp", source.scalar_type())
        .input("source", source)
        .output("target", target, Describe::Strides)
        .divisors("channels", source.size(1))
        .index("taps", taps_)
        .index("stride", stride_padding_dilation[0])
        .index("padding", stride_padding_dilation[1])
        .index("dilation", stride_padding_dilation[2])
        .run_over(View(target).narrow(1, 0, channels_ / kVectorWidth));
    return target;
  }

  ConvolutionGeometry whole_;
  int64_t taps_;
  int64_t channels_;
  std::array<int64_t, 2> stride_;
  std::array<int64_t, 2> padding_;
  std::array<int64_t, 2> dilation_;
};

/// The input or the output in the layout that the products read fastest, where a copy pays.
at::Tensor arrange_image(const ConvolutionGeometry& geometry, const at::Tensor& image,
                         const at::Tensor& weight, const at::Tensor& output) {
  if (is_direct(geometry, weight) || !is_worth_copying(weight, output) ||
      (is_pointwise(geometry, weight) && has_vectors_of_pixels(image))) {
    return image;
  }
  if (image.size(1) / geometry.groups % vector_width(image.scalar_type()) == 0) {
    return image.contiguous(channels_last(image));
  }
  // The channels of other groups would lie between neighbouring pixels.
  return geometry.groups > 1 ? image.contiguous() : image;
}

void convolve_patches(const ConvolutionGeometry& geometry, const at::Tensor& input,
                      const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& output) {
  const int64_t groups = geometry.groups;
  // First, so that its copy need not wait for the kernel that writes the input.
  const at::Tensor filters =
      is_worth_copying(weight, output) ? weight.contiguous(channels_last(weight)) : weight;
  const at::Tensor image = arrange_image(geometry, input, weight, output);
  gemm({.a = by_group(image, groups),
        .b = as_filters(filters, groups),
        .window = forward_window(geometry, weight, output),
        .epilogue = with_bias(by_group(output, groups), bias),
        .allow_bf16x3 = allow_bf16x3(input.scalar_type())});
}

void correlate_patches(const ConvolutionGeometry& geometry, const at::Tensor& input,
                       const at::Tensor& grad_output, const at::Tensor& grad_weight) {
  const int64_t groups = geometry.groups;
  const at::Tensor image = arrange_image(geometry, input, grad_weight, grad_output);
  const at::Tensor grad = has_vectors_of_pixels(grad_output)
                              ? grad_output
                              : arrange_image(geometry, grad_output, grad_weight, grad_output);
  Window window = forward_window(geometry, grad_weight, grad_output);
  window.pixels_are_rows = false;

  // [group, column, sample, pixel...] and [group, tap..., channel, column]
  View columns = by_group(grad, groups);
  View result = as_filters(grad_weight, groups);
  for (View::Extents* extents : {&columns.sizes, &columns.strides}) {
    std::rotate(extents->begin() + 1, extents->end() - 1, extents->end());
  }
  for (View::Extents* extents : {&result.sizes, &result.strides}) {
    std::rotate(extents->begin() + 1, extents->begin() + 2, extents->end());
  }
  gemm({.a = by_group(image, groups),
        .b = columns,
        .window = window,
        .epilogue = {.result = result},
        .allow_bf16x3 = allow_bf16x3(input.scalar_type())});
}

void weight_gradient(const ConvolutionGeometry& geometry, const at::Tensor& input,
                     const at::Tensor& grad_output, const at::Tensor& grad_weight) {
  if (is_direct(geometry, grad_weight)) {
    weight_gradient_directly(geometry, input, grad_output, grad_weight);
  } else if (Unfolding::pays(geometry, input, grad_weight, grad_output)) {
    const Unfolding unfolding(geometry, grad_weight);
    const at::Tensor unfolded = unfolding.allocate(grad_weight, 1);
    correlate_patches(unfolding.geometry(), unfolding.image(input, grad_output), grad_output,
                      unfolded);
    grad_weight.copy_(unfolded.as_strided(
        grad_weight.sizes(), {unfolded.stride(0), 1, unfolded.size(1), grad_weight.size(1)}));
  } else {
    correlate_patches(geometry, input, grad_output, grad_weight);
  }
}

}  // namespace

void convolve(const ConvolutionGeometry& geometry, const at::Tensor& source,
              const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& result,
              bool transposed) {
  if (is_direct(geometry, weight)) {
    convolve_directly(geometry, source, weight, bias, result, transposed);
  } else if (is_winograd(geometry, weight, transposed ? source : result)) {
    convolve_by_winograd(geometry, source, weight, bias, result, transposed);
  } else if (transposed) {
    convolve_phases(geometry, arrange_image(geometry, source, weight, source), weight, bias,
                    result);
  } else if (Unfolding::pays(geometry, source, weight, result)) {
    const Unfolding unfolding(geometry, weight);
    convolve_patches(unfolding.geometry(), unfolding.image(source, result),
                     unfolding.weight(weight), bias, result);
  } else {
    convolve_patches(geometry, source, weight, bias, result);
  }
}

void convolve_backward(const ConvolutionGeometry& geometry, const ConvolutionGradients& tensors,
                       bool transposed) {
  const auto& [input, weight, grad_output, grad_input, grad_weight] = tensors;
  const at::Tensor& output = transposed ? input : grad_output;
  if (!is_direct(geometry, weight) &&
      is_winograd(geometry, weight, output, grad_input.defined() && grad_weight.defined())) {
    convolve_backward_by_winograd(geometry, tensors, transposed);
    return;
  }
  at::Tensor grad = grad_output;
  if (grad_input.defined()) {
    // One copy serves both passes.
    grad = arrange_image(geometry, grad, weight, output);
    convolve(geometry, grad, weight, {}, grad_input, !transposed);
  }
  if (grad_weight.defined()) {
    weight_gradient(geometry, transposed ? grad : input, transposed ? input : grad, grad_weight);
  }
}

}  // namespace torch_vk::ops
