#pragma once

#include "ops/convolution/passes.h"

namespace torch_vk::ops {

/// A transposed convolution that multiplies no zeros: a matrix product for each remainder that the
/// positions of the results leave by the stride.
void convolve_phases(const ConvolutionGeometry& geometry, const at::Tensor& source,
                     const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& result);

}  // namespace torch_vk::ops
