// Activations and pointwise losses, with their derivatives.

#include <ATen/native/Activation.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/PointwiseOps.h>

#include "generated/elementwise.h"
#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {

void gelu_out(at::TensorIteratorBase& iter, std::string_view approximate) {
  if (at::native::get_gelutype_enum(approximate) == at::native::GeluType::Tanh) {
    elementwise(iter, "0.5 * a * (1 + gelu_tanh_term(a))");
  } else {
    elementwise(iter, "a * normal_cdf(a)");
  }
}

void gelu_backward_grad_input(at::TensorIteratorBase& iter, std::string_view approximate) {
  if (at::native::get_gelutype_enum(approximate) == at::native::GeluType::Tanh) {
    elementwise(iter, "a * gelu_tanh_slope(b)");
  } else {
    elementwise(iter, "a * gelu_slope(b)");
  }
}

}  // namespace torch_vk::ops

namespace at::native {

using torch_vk::ops::elementwise;

REGISTER_PRIVATEUSE1_DISPATCH(threshold_stub, [](auto& iter, const Scalar& limit,
                                                 const Scalar& value) {
  elementwise(iter, "a <= args.limit ? args.value : b", {{"limit", limit}, {"value", value}});
})
REGISTER_PRIVATEUSE1_DISPATCH(hardtanh_backward_stub, [](auto& iter, const Scalar& low,
                                                         const Scalar& high) {
  elementwise(iter, "b <= args.low || b >= args.high ? T(0) : a", {{"low", low}, {"high", high}});
})
REGISTER_PRIVATEUSE1_DISPATCH(leaky_relu_stub, [](auto& iter, const Scalar& slope) {
  elementwise(iter, "a > 0 ? a : a * args.slope", {{"slope", slope}});
})
REGISTER_PRIVATEUSE1_DISPATCH(leaky_relu_backward_stub, [](auto& iter, const Scalar& slope) {
  elementwise(iter, "a > 0 ? b : b * args.slope", {{"slope", slope}});
})
TORCH_VK_ELEMENTWISE(sigmoid_backward_stub, "a * (1 - b) * b")
TORCH_VK_ELEMENTWISE(tanh_backward_stub, "a * (1 - b * b)")
TORCH_VK_ELEMENTWISE(silu_stub, "a * math_sigmoid(a)")
TORCH_VK_ELEMENTWISE(silu_backward_stub, "a * silu_slope(b)")

TORCH_VK_ELEMENTWISE(mse_stub, "(a - b) * (a - b)")
REGISTER_PRIVATEUSE1_DISPATCH(mse_backward_stub, [](auto& iter, const Scalar& scale) {
  elementwise(iter, "args.scale * (a - b) * c", {{"scale", scale}});
})

}  // namespace at::native
