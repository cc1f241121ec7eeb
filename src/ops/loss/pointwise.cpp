// Binary cross entropy, and the squared, smooth L1 and Huber losses.

#include <ATen/native/BinaryOps.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/ops/scalar_tensor.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/elementwise/elementwise.h"
#include "generated/loss.h"
#include "kernel/dtypes.h"
#include "ops/loss/reduction.h"

namespace torch_vk::ops {
namespace {

constexpr Literal kLosses = "glsl/operators/losses.glsl";

constexpr FaultKind kNotAProbability{
    FaultKind::Raises::RuntimeError,
    "all elements of input and target should be between 0 and 1, but one is {number}"};

void pointwise(const at::TensorIteratorBase& iter, at::ScalarType dtype, Literal function,
               Scalars scalars) {
  TORCH_CHECK_NOT_IMPLEMENTED(at::isFloatingType(dtype), "the loss is not implemented for ", dtype);
  elementwise(iter, dtype, {function, kLosses}, scalars);
}

/// The CPU pairs these with the input whatever their dimensions of size 1.
at::Tensor paired_with(const at::Tensor& self, const at::Tensor& tensor) {
  check_dtype(tensor, self.scalar_type());
  return tensor.squeeze().expand(self.squeeze().sizes()).view(self.sizes());
}

at::Tensor weight_or_one(const std::optional<at::Tensor>& weight, const at::Tensor& self) {
  return weight && weight->defined() ? weight->expand_as(self) : at::scalar_tensor(1);
}

}  // namespace

at::Tensor binary_cross_entropy(const at::Tensor& self, const at::Tensor& target,
                                const std::optional<at::Tensor>& weight, int64_t reduction) {
  const at::ScalarType wide = widened(self.scalar_type());
  const at::Tensor losses = allocate_tensor(self.sizes(), wide);
  const at::TensorIterator iter =
      iterate({losses}, {self, paired_with(self, target), weight_or_one(weight, self)});
  Elementwise(iter, wide, {"op_binary_cross_entropy", kLosses})
      .may_fault(kNotAProbability)
      .evaluate();
  return reduce_losses(losses, reduction, self.scalar_type());
}

at::Tensor& binary_cross_entropy_out(const at::Tensor& self, const at::Tensor& target,
                                     const std::optional<at::Tensor>& weight, int64_t reduction,
                                     at::Tensor& out) {
  return copy_result(ops::binary_cross_entropy(self, target, weight, reduction), out);
}

at::Tensor binary_cross_entropy_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                         const at::Tensor& target,
                                         const std::optional<at::Tensor>& weight,
                                         int64_t reduction) {
  at::Tensor grad_input = allocate_tensor(self.sizes(), self.scalar_type());
  pointwise(iterate({grad_input}, {self, paired_with(self, target), weight_or_one(weight, self),
                                   paired_with(self, grad_output)}),
            widened(self.scalar_type()), "op_binary_cross_entropy_backward",
            {loss_divisor(reduction, self.numel())});
  return grad_input;
}

at::Tensor& binary_cross_entropy_backward_grad_input(const at::Tensor& grad_output,
                                                     const at::Tensor& self,
                                                     const at::Tensor& target,
                                                     const std::optional<at::Tensor>& weight,
                                                     int64_t reduction, at::Tensor& grad_input) {
  return copy_result(
      ops::binary_cross_entropy_backward(grad_output, self, target, weight, reduction), grad_input);
}

}  // namespace torch_vk::ops

namespace at::native {

using torch_vk::ops::pointwise;

REGISTER_PRIVATEUSE1_DISPATCH(mse_stub, [](auto& iter) {
  pointwise(iter, iter.common_dtype(), "op_mse", {});
})
REGISTER_PRIVATEUSE1_DISPATCH(mse_backward_stub, [](auto& iter, const Scalar& scale) {
  pointwise(iter, iter.common_dtype(), "op_mse_backward", {scale});
})
REGISTER_PRIVATEUSE1_DISPATCH(smooth_l1_stub, [](auto& iter, double beta) {
  pointwise(iter, iter.common_dtype(), "op_smooth_l1", {beta});
})
REGISTER_PRIVATEUSE1_DISPATCH(huber_stub, [](auto& iter, double delta) {
  pointwise(iter, iter.common_dtype(), "op_huber", {delta});
})
REGISTER_PRIVATEUSE1_DISPATCH(smooth_l1_backward_stub, [](auto& iter, const Scalar& scale,
                                                          double beta) {
  pointwise(iter, iter.common_dtype(), "op_smooth_l1_backward", {scale, beta});
})
REGISTER_PRIVATEUSE1_DISPATCH(huber_backward_stub, [](auto& iter, const Scalar& scale,
                                                      double delta) {
  pointwise(iter, iter.common_dtype(), "op_huber_backward", {scale, delta});
})

}  // namespace at::native
