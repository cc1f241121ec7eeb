// Activations and pointwise losses, with their derivatives.

#include <ATen/native/Activation.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/ops/empty_like.h>

#include "backend/argument_checks.h"
#include "generated/elementwise.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/scalars.h"

namespace torch_vk::ops {
namespace {

void elu(at::TensorIteratorBase& iter, const at::Scalar& alpha, const at::Scalar& scale,
         const at::Scalar& input_scale) {
  elementwise(iter, "args.scale * (a < 0 ? args.alpha * math_expm1(a * args.input_scale) : a)",
              {computed(iter, "alpha", alpha), computed(iter, "scale", scale),
               computed(iter, "input_scale", input_scale)});
}

void elu_backward(at::TensorIteratorBase& iter, const at::Scalar& alpha, const at::Scalar& scale,
                  const at::Scalar& input_scale, bool from_result) {
  constexpr Literal kFromResult =
      "a * (b <= 0 ? args.input_scale * (b + args.saturation) : args.scale)";
  constexpr Literal kFromInput =
      "a * (b <= 0 ? args.input_scale * args.saturation * math_exp(b * args.input_scale)"
      " : args.scale)";
  elementwise(iter, from_result ? kFromResult : kFromInput,
              {computed(iter, "saturation", alpha.toDouble() * scale.toDouble()),
               computed(iter, "scale", scale), computed(iter, "input_scale", input_scale)});
}

}  // namespace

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

at::Tensor& glu_out(const at::Tensor& self, int64_t dim, at::Tensor& out) {
  TORCH_CHECK(self.dim() > 0, "glu does not support 0-dimensional tensors");
  const int64_t size = self.size(dim);
  TORCH_CHECK(size % 2 == 0, "Halving dimension must be even, but dimension ",
              c10::maybe_wrap_dim(dim, self.dim()), " is size ", size);
  elementwise(at::TensorIterator::binary_op(out, self.narrow(dim, 0, size / 2),
                                            self.narrow(dim, size / 2, size / 2)),
              "a * math_sigmoid(b)");
  return out;
}

// Only the CPU's backward pass needs the buffer, so it stays empty.
std::tuple<at::Tensor, at::Tensor> log_sigmoid_forward(const at::Tensor& self) {
  const at::Tensor output = at::empty_like(self);
  elementwise(iterate({output}, {self}), self.scalar_type(), "log_sigmoid(a)");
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
              "a * math_sigmoid(-b)");
  return grad_input;
}

at::Tensor log_sigmoid_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                const at::Tensor& buffer) {
  at::Tensor grad_input = at::empty_like(grad_output);
  return log_sigmoid_backward_grad_input(grad_output, self, buffer, grad_input);
}

}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk::ops;

REGISTER_PRIVATEUSE1_DISPATCH(threshold_stub, [](auto& iter, const Scalar& limit,
                                                 const Scalar& value) {
  elementwise(iter, "a <= args.limit ? args.value : b",
              {computed(iter, "limit", limit), stored(iter, "value", value)});
})
REGISTER_PRIVATEUSE1_DISPATCH(hardtanh_backward_stub, [](auto& iter, const Scalar& low,
                                                         const Scalar& high) {
  elementwise(iter, "b <= args.low || b >= args.high ? T(0) : a",
              {computed(iter, "low", low), computed(iter, "high", high)});
})
REGISTER_PRIVATEUSE1_DISPATCH(leaky_relu_stub, [](auto& iter, const Scalar& slope) {
  elementwise(iter, "a > 0 ? a : a * args.slope", {computed(iter, "slope", slope)});
})
REGISTER_PRIVATEUSE1_DISPATCH(leaky_relu_backward_stub, [](auto& iter, const Scalar& slope) {
  elementwise(iter, "a > 0 ? b : b * args.slope", {computed(iter, "slope", slope)});
})
TORCH_VK_ELEMENTWISE(prelu_stub, "a > 0 ? a : a * b")
TORCH_VK_ELEMENTWISE(prelu_backward_stub, "out1 = a > 0 ? T(0) : a * c, a > 0 ? c : b * c")
REGISTER_PRIVATEUSE1_DISPATCH(elu_stub, torch_vk::ops::elu)
REGISTER_PRIVATEUSE1_DISPATCH(elu_backward_stub, torch_vk::ops::elu_backward)

REGISTER_PRIVATEUSE1_DISPATCH(softplus_stub, [](auto& iter, const Scalar& beta,
                                                const Scalar& limit) {
  elementwise(iter, "a * args.beta > args.limit ? a : softplus(a * args.beta) / args.beta",
              {computed(iter, "beta", beta), computed(iter, "limit", limit)});
})
REGISTER_PRIVATEUSE1_DISPATCH(softplus_backward_stub, [](auto& iter, const Scalar& beta,
                                                         const Scalar& limit) {
  elementwise(iter, "b * args.beta > args.limit ? a : a * math_sigmoid(b * args.beta)",
              {computed(iter, "beta", beta), computed(iter, "limit", limit)});
})

REGISTER_PRIVATEUSE1_DISPATCH(hardshrink_stub, [](auto& iter, const Scalar& limit) {
  elementwise(iter, "abs(a) <= args.limit ? T(0) : a", {stored(iter, "limit", limit)});
})
REGISTER_PRIVATEUSE1_DISPATCH(softshrink_stub, [](auto& iter, const Scalar& limit) {
  elementwise(iter, "abs(a) <= args.limit ? T(0) : a - math_copysign(args.limit, a)",
              {stored(iter, "limit", limit)});
})
REGISTER_PRIVATEUSE1_DISPATCH(shrink_backward_stub, [](auto& iter, const Scalar& limit) {
  elementwise(iter, "abs(b) <= args.limit ? T(0) : a", {stored(iter, "limit", limit)});
})

REGISTER_PRIVATEUSE1_DISPATCH(logit_backward_stub, [](auto& iter, const Scalar& margin) {
  elementwise(iter, "logit_gradient(a, b, args.margin)", {stored(iter, "margin", margin)});
})
TORCH_VK_ELEMENTWISE(sigmoid_backward_stub, "math_mul(a, math_conj(math_mul(as_T(1) - b, b)))")
TORCH_VK_ELEMENTWISE(tanh_backward_stub, "math_mul(a, math_conj(as_T(1) - math_mul(b, b)))")
TORCH_VK_ELEMENTWISE(silu_stub, "math_mul(a, math_sigmoid(a))")
TORCH_VK_ELEMENTWISE(silu_backward_stub, "a * silu_slope(b)")
TORCH_VK_ELEMENTWISE(mish_stub, "a * math_tanh(softplus(a))")
TORCH_VK_ELEMENTWISE(mish_backward_stub, "a * mish_slope(b)")
TORCH_VK_ELEMENTWISE(hardsigmoid_stub, "hard_sigmoid(a)")
// The CPU takes float32's sixth in every dtype.
TORCH_VK_ELEMENTWISE(hardsigmoid_backward_stub, "abs(b) < 3 ? a * 0.1666666716337204 : T(0)")
TORCH_VK_ELEMENTWISE(hardswish_stub, "a * hard_sigmoid(a)")
TORCH_VK_ELEMENTWISE(hardswish_backward_stub, "b <= -3 ? T(0) : (b < 3 ? a * (b / 3 + 0.5) : a)")
TORCH_VK_ELEMENTWISE(glu_backward_stub, "(1 - a) * a * b * c")
TORCH_VK_ELEMENTWISE(glu_jvp_stub, "c * math_sigmoid(b) + a * d * math_sigmoid(-b)")

TORCH_VK_ELEMENTWISE(mse_stub, "(a - b) * (a - b)")
REGISTER_PRIVATEUSE1_DISPATCH(mse_backward_stub, [](auto& iter, const Scalar& scale) {
  elementwise(iter, "args.scale * (a - b) * c", {{"scale", scale}});
})

}  // namespace at::native
