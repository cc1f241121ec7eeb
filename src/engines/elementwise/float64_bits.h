#pragma once

#include <ATen/core/Tensor.h>

namespace torch_vk {

/// Casts to or from float64, or between the complex dtypes, with integer instructions: for devices
/// that have no doubles. Returns false, having done nothing, for any other pair.
bool try_casting_float64_bits(const at::Tensor& source, const at::Tensor& target);

/// Likewise, from float64 to float64. GradScaler takes one at each step of float16 training.
bool try_reciprocal_of_float64_bits(const at::Tensor& source, const at::Tensor& target);

}  // namespace torch_vk
