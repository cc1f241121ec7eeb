#include <ATen/OpMathType.h>
#include <ATen/ScalarOps.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/Lerp.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/native/Pow.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/pow.h>

#include "generated/elementwise.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/scalars.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kDivisionByZero{FaultKind::Raises::RuntimeError, "ZeroDivisionError"};

/// Beside a 16-bit tensor, a single factor or divisor keeps float32's range and precision.
Literal by_second_operand(const at::TensorIteratorBase& iter, Literal rounded, Literal unrounded) {
  return at::isReducedFloatingType(iter.common_dtype()) && iter.is_scalar(2) ? unrounded : rounded;
}

void divide(const at::TensorIteratorBase& iter, Literal expression) {
  reject_bool(iter);
  const at::ScalarType dtype = iter.common_dtype();
  Elementwise kernel(iter, dtype, expression);
  if (!at::isFloatingType(dtype)) {
    kernel.may_fault(kDivisionByZero);
  }
  kernel.evaluate();
}

void shift(const at::TensorIteratorBase& iter, Literal expression) {
  reject_bool(iter);
  const auto bytes = static_cast<int64_t>(c10::elementSize(iter.common_dtype()));
  elementwise(iter, expression, {{"bits", 8 * bytes}});
}

void power_of_scalar(at::TensorIteratorBase& iter, const at::Scalar& exponent) {
  if (exponent.equal(2)) {
    elementwise(iter, "math_mul(a, a)");
  } else if (exponent.equal(3)) {
    elementwise(iter, "math_mul(math_mul(a, a), a)");
  } else if (exponent.equal(-1)) {
    elementwise(iter, "quotient(as_T(1), a)");
  } else if (exponent.equal(0.5)) {
    elementwise(iter, "square_root(a)");
  } else if (exponent.equal(-0.5)) {
    elementwise(iter, "math_rsqrt(a)");
  } else {
    const at::ScalarType dtype = iter.common_dtype();
    elementwise(iter, "math_pow(a, args.exponent)",
                {{"exponent", dtype == at::kFloat ? exponent : checked_cast(exponent, dtype)}});
  }
}

}  // namespace

void add_out(at::TensorIteratorBase& iter, const at::Scalar& alpha) {
  elementwise(iter, "a + math_mul(args.alpha, b)", {stored(iter, "alpha", alpha)});
}

// PyTorch's own would put the base on the device, as a double.
void pow_Scalar_out(const at::Scalar& base, const at::Tensor& exponent, const at::Tensor& out) {
  at::Tensor result = out;
  if (base.equal(1)) {
    result.fill_(1);
  } else {
    at::pow_out(result, at::native::wrapped_scalar_tensor(base), exponent);
  }
}

}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk::ops;

REGISTER_PRIVATEUSE1_DISPATCH(add_stub, torch_vk::ops::add_out)
REGISTER_PRIVATEUSE1_DISPATCH(mul_stub, [](auto& iter) {
  elementwise(iter, by_second_operand(iter, "math_mul(a, b)", "a * b_unrounded"));
})
REGISTER_PRIVATEUSE1_DISPATCH(div_true_stub, [](auto& iter) {
  elementwise(iter, by_second_operand(iter, "quotient(a, b)", "quotient(a, b_unrounded)"));
})
REGISTER_PRIVATEUSE1_DISPATCH(div_trunc_stub, [](auto& iter) {
  torch_vk::ops::divide(iter, by_second_operand(iter, "truncated_quotient(a, b)",
                                                "math_trunc(quotient(a, b_unrounded))"));
})
REGISTER_PRIVATEUSE1_DISPATCH(div_floor_stub, [](auto& iter) {
  torch_vk::ops::divide(
      iter, by_second_operand(iter, "floored_quotient(a, b)", "floored_quotient(a, b_unrounded)"));
})
REGISTER_PRIVATEUSE1_DISPATCH(fmod_stub, [](auto& iter) {
  torch_vk::ops::divide(iter, "truncated_rest(a, b)");
})
REGISTER_PRIVATEUSE1_DISPATCH(remainder_stub,
                              [](auto& iter) { torch_vk::ops::divide(iter, "floored_rest(a, b)"); })

REGISTER_PRIVATEUSE1_DISPATCH(pow_tensor_scalar_stub, power_of_scalar)
REGISTER_PRIVATEUSE1_DISPATCH(pow_tensor_tensor_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "math_pow(a, b)");
})
REGISTER_PRIVATEUSE1_DISPATCH(ldexp_stub, [](auto& iter) {
  elementwise(iter, toOpMathType(iter.input_dtype()), "math_ldexp(a, int(clamp(b, -9999, 9999)))");
})

TORCH_VK_ELEMENTWISE(atan2_stub, "math_atan2(a, b)")
TORCH_VK_ELEMENTWISE(copysign_stub, "math_copysign(a, b)")
TORCH_VK_ELEMENTWISE(xlogy_stub, "times_log(a, b, math_log(b))")
TORCH_VK_ELEMENTWISE(xlog1py_stub, "times_log(a, b, math_log1p(b))")
TORCH_VK_FLOATING(hypot_stub, "math_hypot(a, b)")
TORCH_VK_FLOATING(nextafter_stub, "next_after(a, b)")
TORCH_VK_FLOATING(logaddexp_stub, "math_logaddexp(a, b)")
TORCH_VK_FLOATING(logaddexp2_stub, "log2_of_sum(a, b)")

REGISTER_PRIVATEUSE1_DISPATCH(complex_stub, [](TensorIterator& iter) {
  elementwise(iter, iter.dtype(), "T(a.x, b.x)");
})
REGISTER_PRIVATEUSE1_DISPATCH(polar_stub, [](TensorIterator& iter) {
  elementwise(iter, iter.dtype(), "a.x * unit_at(b.x)");
})

TORCH_VK_ELEMENTWISE(bitwise_and_stub, "a & b")
TORCH_VK_ELEMENTWISE(bitwise_or_stub, "a | b")
TORCH_VK_ELEMENTWISE(bitwise_xor_stub, "a ^ b")
TORCH_VK_ELEMENTWISE(logical_and_stub, "is_nonzero(a) && is_nonzero(b)")
TORCH_VK_ELEMENTWISE(logical_or_stub, "is_nonzero(a) || is_nonzero(b)")
TORCH_VK_ELEMENTWISE(logical_xor_stub, "is_nonzero(a) != is_nonzero(b)")
REGISTER_PRIVATEUSE1_DISPATCH(lshift_stub, [](auto& iter) {
  shift(iter, "b < T(0) || b >= args.bits ? T(0) : a << b");
})
REGISTER_PRIVATEUSE1_DISPATCH(rshift_stub, [](auto& iter) {
  shift(iter, "b < T(0) || b >= args.bits ? -T(a < T(0)) : a >> b");
})
REGISTER_PRIVATEUSE1_DISPATCH(gcd_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "common_divisor(a, b)");
})
REGISTER_PRIVATEUSE1_DISPATCH(lcm_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "common_multiple(a, b)");
})

REGISTER_PRIVATEUSE1_DISPATCH(addcmul_stub, [](auto& iter, const Scalar& value) {
  reject_bool(iter);
  elementwise(iter, "a + math_mul(math_mul(args.value, b), c)", {computed(iter, "value", value)});
})
REGISTER_PRIVATEUSE1_DISPATCH(addcdiv_stub, [](auto& iter, const Scalar& value) {
  elementwise(iter, "a + math_div(math_mul(args.value, b), c)", {computed(iter, "value", value)});
})
TORCH_VK_FLOATING(lerp_kernel_tensor_weight, "interpolate(a, b, c)")
REGISTER_PRIVATEUSE1_DISPATCH(lerp_kernel_scalar_weight, [](auto& iter, const Scalar& weight) {
  require_floating(iter);
  elementwise(iter, "interpolate(a, b, args.weight)", {computed(iter, "weight", weight)});
})

}  // namespace at::native
