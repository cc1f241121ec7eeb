#pragma once

#include "ops/convolution/passes.h"

namespace torch_vk::ops {

// The passes without tiles or copies, for depthwise convolutions and others whose groups are too
// small to fill a tile.

bool is_direct(const ConvolutionGeometry& geometry, const at::Tensor& weight);

void convolve_directly(const ConvolutionGeometry& geometry, const at::Tensor& source,
                       const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& result,
                       bool transposed);

void weight_gradient_directly(const ConvolutionGeometry& geometry, const at::Tensor& input,
                              const at::Tensor& grad_output, const at::Tensor& grad_weight);

/// Sums anew those 3x3 filters of a weight's gradient that are not finite.
void mend_weight_gradient(const ConvolutionGeometry& geometry, const at::Tensor& input,
                          const at::Tensor& grad_output, const at::Tensor& grad_weight);

}  // namespace torch_vk::ops
