#pragma once

#include <ATen/core/Tensor.h>

namespace torch_vk::ops {

/// Casts to or from float64, or between the complex dtypes, with integer instructions: for devices
/// that have no doubles. Returns false, having done nothing, for any other pair.
bool try_casting_float64_bits(const at::Tensor& source, const at::Tensor& target);

}  // namespace torch_vk::ops
