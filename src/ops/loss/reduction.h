#pragma once

#include <ATen/core/Reduction.h>
#include <ATen/core/Tensor.h>

namespace torch_vk::ops {

/// Losses of any floating-point dtype, reduced as a loss function's argument says, as `dtype`.
inline at::Tensor reduce_losses(const at::Tensor& losses, int64_t reduction, at::ScalarType dtype) {
  if (reduction == at::Reduction::None) {
    return losses.to(dtype);
  }
  return (reduction == at::Reduction::Mean ? losses.mean() : losses.sum()).to(dtype);
}

/// What that reduction divides the sum of `count` losses by.
inline int64_t loss_divisor(int64_t reduction, int64_t count) {
  return reduction == at::Reduction::Mean ? count : 1;
}

}  // namespace torch_vk::ops
