// Module.to() keeps its parameters only if `parameter.data = moved` is allowed, which PyTorch
// grants a fixed list of devices. Otherwise it makes new ones: tied weights come apart, and an
// optimizer that was made before the move updates nothing.

#include "generated/tensor.h"

namespace torch_vk::ops {
namespace {

bool is_plain_dense(const at::Tensor& tensor) {
  constexpr c10::DispatchKeySet kWrappers(
      {c10::DispatchKey::Python, c10::DispatchKey::Functionalize});
  return tensor.key_set().has(c10::DispatchKey::Dense) && !tensor.key_set().has_any(kWrappers) &&
         (tensor.is_privateuseone() || tensor.is_cpu() || tensor.is_cuda() || tensor.is_mps());
}

}  // namespace

bool _has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from) {
  return (is_plain_dense(self) && is_plain_dense(from)) ||
         self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

}  // namespace torch_vk::ops
