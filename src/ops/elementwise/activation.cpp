// Activations, with their derivatives.

#include <ATen/native/Activation.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/ops/empty_like.h>

#include "backend/argument_checks.h"
#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/scalars.h"
#include "generated/elementwise.h"

namespace torch_vk::ops {
namespace {

void elu(at::TensorIteratorBase& iter, const at::Scalar& alpha, const at::Scalar& scale,
         const at::Scalar& input_scale) {
  elementwise(iter, "op_elu",
              {computed(iter, alpha), computed(iter, scale), computed(iter, input_scale)});
}

void elu_backward(at::TensorIteratorBase& iter, const at::Scalar& alpha, const at::Scalar& scale,
                  const at::Scalar& input_scale, bool from_result) {
  elementwise(iter,
              from_result ? Function("op_elu_backward_from_result") : Function("op_elu_backward"),
              {computed(iter, alpha.toDouble() * scale.toDouble()), computed(iter, scale),
               computed(iter, input_scale)});
}

}  // namespace

void gelu_out(at::TensorIteratorBase& iter, std::string_view approximate) {
  if (at::native::get_gelutype_enum(approximate) == at::native::GeluType::Tanh) {
    elementwise(iter, "op_gelu_tanh");
  } else {
    elementwise(iter, "op_gelu");
  }
}

void gelu_backward_grad_input(at::TensorIteratorBase& iter, std::string_view approximate) {
  if (at::native::get_gelutype_enum(approximate) == at::native::GeluType::Tanh) {
    elementwise(iter, "op_gelu_tanh_backward");
  } else {
    elementwise(iter, "op_gelu_backward");
  }
}

at::Tensor& glu_out(const at::Tensor& self, int64_t dim, at::Tensor& out) {
  TORCH_CHECK(self.dim() > 0, "glu does not support 0-dimensional tensors");
  const int64_t size = self.size(dim);
  TORCH_CHECK(size % 2 == 0, "Halving dimension must be even, but dimension ",
              c10::maybe_wrap_dim(dim, self.dim()), " is size ", size);
  elementwise(at::TensorIterator::binary_op(out, self.narrow(dim, 0, size / 2),
                                            self.narrow(dim, size / 2, size / 2)),
              "op_glu");
  return out;
}

// Only the CPU's backward pass needs the buffer, so it stays empty.
std::tuple<at::Tensor, at::Tensor> log_sigmoid_forward(const at::Tensor& self) {
  const at::Tensor output = at::empty_like(self);
  elementwise(iterate({output}, {self}), self.scalar_type(), "op_log_sigmoid");
  return {output, self.new_empty({0})};
}

std::tuple<at::Tensor&, at::Tensor&> log_sigmoid_forward_output(const at::Tensor& self,
                                                                at::Tensor& output,
                                                                at::Tensor& buffer) {
  return {copy_result(std::get<0>(ops::log_sigmoid_forward(self)), output), buffer};
}

at::Tensor& log_sigmoid_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& self,
                                            const at::Tensor& /*buffer*/, at::Tensor& grad_input) {
  elementwise(at::TensorIterator::borrowing_binary_op(grad_input, grad_output, self),
              "op_log_sigmoid_backward");
  return grad_input;
}

at::Tensor log_sigmoid_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                const at::Tensor& buffer) {
  at::Tensor grad_input = at::empty_like(grad_output);
  return log_sigmoid_backward_grad_input(grad_output, self, buffer, grad_input);
}

}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk;
using namespace torch_vk::ops;

REGISTER_PRIVATEUSE1_DISPATCH(threshold_stub, [](auto& iter, const Scalar& limit,
                                                 const Scalar& value) {
  elementwise(iter, "op_threshold", {computed(iter, limit), stored(iter, value)});
})
REGISTER_PRIVATEUSE1_DISPATCH(hardtanh_backward_stub, [](auto& iter, const Scalar& low,
                                                         const Scalar& high) {
  elementwise(iter, "op_hardtanh_backward", {computed(iter, low), computed(iter, high)});
})
REGISTER_PRIVATEUSE1_DISPATCH(leaky_relu_stub, [](auto& iter, const Scalar& slope) {
  elementwise(iter, "op_leaky_relu", {computed(iter, slope)});
})
REGISTER_PRIVATEUSE1_DISPATCH(leaky_relu_backward_stub, [](auto& iter, const Scalar& slope) {
  elementwise(iter, "op_leaky_relu_backward", {computed(iter, slope)});
})
TORCH_VK_ELEMENTWISE(prelu_stub, "op_leaky_relu")
TORCH_VK_ELEMENTWISE(prelu_backward_stub, "op_prelu_backward")
REGISTER_PRIVATEUSE1_DISPATCH(elu_stub, torch_vk::ops::elu)
REGISTER_PRIVATEUSE1_DISPATCH(elu_backward_stub, torch_vk::ops::elu_backward)

REGISTER_PRIVATEUSE1_DISPATCH(softplus_stub, [](auto& iter, const Scalar& beta,
                                                const Scalar& limit) {
  elementwise(iter, "op_softplus", {computed(iter, beta), computed(iter, limit)});
})
REGISTER_PRIVATEUSE1_DISPATCH(softplus_backward_stub, [](auto& iter, const Scalar& beta,
                                                         const Scalar& limit) {
  elementwise(iter, "op_softplus_backward", {computed(iter, beta), computed(iter, limit)});
})

REGISTER_PRIVATEUSE1_DISPATCH(hardshrink_stub, [](auto& iter, const Scalar& limit) {
  elementwise(iter, "op_hardshrink", {stored(iter, limit)});
})
REGISTER_PRIVATEUSE1_DISPATCH(softshrink_stub, [](auto& iter, const Scalar& limit) {
  elementwise(iter, "op_softshrink", {stored(iter, limit)});
})
REGISTER_PRIVATEUSE1_DISPATCH(shrink_backward_stub, [](auto& iter, const Scalar& limit) {
  elementwise(iter, "op_shrink_backward", {stored(iter, limit)});
})

REGISTER_PRIVATEUSE1_DISPATCH(logit_backward_stub, [](auto& iter, const Scalar& margin) {
  elementwise(iter, "op_logit_backward", {stored(iter, margin)});
})
TORCH_VK_ELEMENTWISE(sigmoid_backward_stub, "op_sigmoid_backward")
TORCH_VK_ELEMENTWISE(tanh_backward_stub, "op_tanh_backward")
TORCH_VK_ELEMENTWISE(silu_stub, "op_silu")
TORCH_VK_ELEMENTWISE(silu_backward_stub, "op_silu_backward")
TORCH_VK_ELEMENTWISE(mish_stub, "op_mish")
TORCH_VK_ELEMENTWISE(mish_backward_stub, "op_mish_backward")
TORCH_VK_ELEMENTWISE(hardsigmoid_stub, "op_hardsigmoid")
TORCH_VK_ELEMENTWISE(hardsigmoid_backward_stub, "op_hardsigmoid_backward")
TORCH_VK_ELEMENTWISE(hardswish_stub, "op_hardswish")
TORCH_VK_ELEMENTWISE(hardswish_backward_stub, "op_hardswish_backward")
TORCH_VK_ELEMENTWISE(glu_backward_stub, "op_glu_backward")
TORCH_VK_ELEMENTWISE(glu_jvp_stub, "op_glu_jvp")

}  // namespace at::native
