#pragma once

#include <ATen/core/Tensor.h>

namespace torch_vk::ops {

/// A convolution's settings, with one value for each spatial dimension.
struct ConvolutionGeometry {
  at::IntArrayRef stride;
  at::IntArrayRef padding;
  at::IntArrayRef dilation;
  int64_t groups;
};

// The three passes of a convolution, as a rule each a matrix product over the patches of an image.
// They take any layout, and the shapes must agree. A transposed convolution swaps the first two.

void convolve(const ConvolutionGeometry& geometry, const at::Tensor& input,
              const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& output);

/// The adjoint of convolve(): `source` is shaped like its output, and `result` like its input.
void convolve_transposed(const ConvolutionGeometry& geometry, const at::Tensor& source,
                         const at::Tensor& weight, const at::Tensor& bias,
                         const at::Tensor& result);

void weight_gradient(const ConvolutionGeometry& geometry, const at::Tensor& input,
                     const at::Tensor& grad_output, const at::Tensor& grad_weight);

/// The input or the output in the layout that the passes read fastest, where a copy pays. They call
/// this themselves; calling it first saves a copy where two of them read one image.
at::Tensor arrange_image(const ConvolutionGeometry& geometry, const at::Tensor& image,
                         const at::Tensor& weight, const at::Tensor& output);

}  // namespace torch_vk::ops
