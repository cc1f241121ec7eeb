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

/// The tensors of a backward pass. A gradient that is not wanted is undefined.
struct ConvolutionGradients {
  at::Tensor input;
  at::Tensor weight;
  at::Tensor grad_output;
  at::Tensor grad_input;
  at::Tensor grad_weight;
};

// The passes of a convolution, as a rule each a matrix product over the patches of an image. They
// take any layout, and the shapes must agree.

/// A transposed convolution is the adjoint of a plain one: `source` is shaped like the output of
/// that, and `result` like its input.
void convolve(const ConvolutionGeometry& geometry, const at::Tensor& source,
              const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& result,
              bool transposed);

void convolve_backward(const ConvolutionGeometry& geometry, const ConvolutionGradients& tensors,
                       bool transposed);

}  // namespace torch_vk::ops
