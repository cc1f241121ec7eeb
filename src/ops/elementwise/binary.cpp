#include <ATen/OpMathType.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/Lerp.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/native/Pow.h>

#include "backend/operator_scope.h"
#include "generated/elementwise.h"
#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kDivisionByZero{FaultKind::Raises::RuntimeError, "ZeroDivisionError"};

/// A Python number keeps float32's range and precision beside a 16-bit tensor.
void arithmetic(const at::TensorIteratorBase& iter, Literal expression,
                std::initializer_list<NamedScalar> scalars = {}) {
  elementwise(iter, at::toOpMathType(iter.common_dtype()), expression, scalars);
}

void reject_bool(const at::TensorIteratorBase& iter) {
  TORCH_CHECK_NOT_IMPLEMENTED(iter.common_dtype() != at::kBool, OperatorScope::running_operator(),
                              " is not implemented for Bool");
}

void integer_division(const at::TensorIteratorBase& iter, Literal expression) {
  reject_bool(iter);
  Elementwise kernel(iter, iter.common_dtype(), expression);
  kernel.may_fault(kDivisionByZero);
  kernel.evaluate();
}

void power_of_scalar(at::TensorIteratorBase& iter, const at::Scalar& exponent) {
  if (exponent.equal(2)) {
    elementwise(iter, "a * a");
  } else if (exponent.equal(0.5)) {
    elementwise(iter, "math_sqrt(a)");
  } else if (exponent.equal(-0.5)) {
    elementwise(iter, "math_rsqrt(a)");
  } else {
    elementwise(iter, "math_pow(a, args.exponent)", {{"exponent", exponent}});
  }
}

}  // namespace

void add_out(at::TensorIteratorBase& iter, const at::Scalar& alpha) {
  arithmetic(iter, "a + args.alpha * b", {{"alpha", alpha}});
}

}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk::ops;

REGISTER_PRIVATEUSE1_DISPATCH(add_stub, torch_vk::ops::add_out)
REGISTER_PRIVATEUSE1_DISPATCH(mul_stub, [](auto& iter) { arithmetic(iter, "a * b"); })
REGISTER_PRIVATEUSE1_DISPATCH(div_true_stub, [](auto& iter) { arithmetic(iter, "a / b"); })
REGISTER_PRIVATEUSE1_DISPATCH(div_trunc_stub, [](auto& iter) {
  integer_division(iter, "truncated_quotient(a, b)");
})
REGISTER_PRIVATEUSE1_DISPATCH(div_floor_stub,
                              [](auto& iter) { integer_division(iter, "floored_quotient(a, b)"); })
REGISTER_PRIVATEUSE1_DISPATCH(fmod_stub, [](auto& iter) {
  integer_division(iter, "a - b * truncated_quotient(a, b)");
})
REGISTER_PRIVATEUSE1_DISPATCH(remainder_stub, [](auto& iter) {
  integer_division(iter, "a - b * floored_quotient(a, b)");
})

REGISTER_PRIVATEUSE1_DISPATCH(pow_tensor_scalar_stub, power_of_scalar)
REGISTER_PRIVATEUSE1_DISPATCH(pow_tensor_tensor_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "math_pow(a, b)");
})

TORCH_VK_ELEMENTWISE(atan2_stub, "math_atan2(a, b)")
TORCH_VK_ELEMENTWISE(maximum_stub, "math_max(a, b)")
TORCH_VK_ELEMENTWISE(minimum_stub, "math_min(a, b)")
TORCH_VK_ELEMENTWISE(bitwise_and_stub, "a & b")
TORCH_VK_ELEMENTWISE(bitwise_or_stub, "a | b")
TORCH_VK_ELEMENTWISE(bitwise_xor_stub, "a ^ b")
TORCH_VK_ELEMENTWISE(logical_and_stub, "bool(a) && bool(b)")
TORCH_VK_ELEMENTWISE(logical_or_stub, "bool(a) || bool(b)")
TORCH_VK_ELEMENTWISE(logical_xor_stub, "bool(a) != bool(b)")

REGISTER_PRIVATEUSE1_DISPATCH(addcmul_stub, [](auto& iter, const Scalar& value) {
  reject_bool(iter);
  arithmetic(iter, "a + args.value * b * c", {{"value", value}});
})
REGISTER_PRIVATEUSE1_DISPATCH(addcdiv_stub, [](auto& iter, const Scalar& value) {
  arithmetic(iter, "a + args.value * b / c", {{"value", value}});
})
TORCH_VK_ELEMENTWISE(lerp_kernel_tensor_weight, "interpolate(a, b, c)")
REGISTER_PRIVATEUSE1_DISPATCH(lerp_kernel_scalar_weight, [](auto& iter, const Scalar& weight) {
  arithmetic(iter, "interpolate(a, b, args.weight)", {{"weight", weight}});
})

}  // namespace at::native
