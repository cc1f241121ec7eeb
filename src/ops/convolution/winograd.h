#pragma once

#include "ops/convolution/passes.h"

namespace torch_vk::ops {

// The passes of a 3x3 convolution by Winograd's method, with a quarter to a third of the products.
// Tiles of both operands are transformed into float32 values at 30 or 36 points, multiplied there
// by one batched GEMM, and transformed back. The transforms take any layout.

/// Both gradients at once share a transform, and so pay with fewer channels.
bool is_winograd(const ConvolutionGeometry& geometry, const at::Tensor& weight,
                 const at::Tensor& output, bool for_both_gradients = false);

void convolve_by_winograd(const ConvolutionGeometry& geometry, const at::Tensor& source,
                          const at::Tensor& weight, const at::Tensor& bias,
                          const at::Tensor& result, bool transposed);

void convolve_backward_by_winograd(const ConvolutionGeometry& geometry,
                                   const ConvolutionGradients& tensors, bool transposed);

}  // namespace torch_vk::ops
