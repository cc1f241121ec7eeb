#pragma once

#include <ATen/TensorSubclassLikeUtils.h>

namespace torch_vk {

/// Whether vmap, forward AD, a subclass or a dispatch mode follows the tensor. Those need a fused
/// operator to be composed of ones that they know.
inline bool is_transformed(const at::Tensor& tensor) {
  return tensor.defined() && (at::isTensorSubclassLike(tensor) || tensor._fw_grad(0).defined());
}

}  // namespace torch_vk
