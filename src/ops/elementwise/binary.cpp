#include <ATen/OpMathType.h>
#include <ATen/ScalarOps.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/Lerp.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/native/Pow.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/pow.h>

#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/scalars.h"
#include "generated/elementwise.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kDivisionByZero{FaultKind::Raises::RuntimeError, "ZeroDivisionError"};

/// Beside a 16-bit tensor, a single factor or divisor keeps float32's range and precision.
bool keeps_second_operand(const at::TensorIteratorBase& iter) {
  return at::isReducedFloatingType(iter.common_dtype()) && iter.is_scalar(2);
}

Elementwise scale(const at::TensorIteratorBase& iter, const Function& function) {
  Elementwise kernel(iter, iter.common_dtype(), function);
  if (keeps_second_operand(iter)) {
    kernel.unrounded(1);
  }
  return kernel;
}

void divide(const at::TensorIteratorBase& iter, Elementwise kernel) {
  reject_bool(iter);
  if (!at::isFloatingType(iter.common_dtype())) {
    kernel.may_fault(kDivisionByZero);
  }
  kernel.evaluate();
}

void shift(const at::TensorIteratorBase& iter, const Function& function) {
  reject_bool(iter);
  const auto bytes = static_cast<int64_t>(c10::elementSize(iter.common_dtype()));
  elementwise(iter, function, {8 * bytes});
}

void power_of_scalar(at::TensorIteratorBase& iter, const at::Scalar& exponent) {
  if (exponent.equal(2)) {
    elementwise(iter, "op_square");
  } else if (exponent.equal(3)) {
    elementwise(iter, "op_cube");
  } else if (exponent.equal(-1)) {
    elementwise(iter, "op_reciprocal");
  } else if (exponent.equal(0.5)) {
    elementwise(iter, "op_sqrt");
  } else if (exponent.equal(-0.5)) {
    elementwise(iter, "op_rsqrt");
  } else {
    const at::ScalarType dtype = iter.common_dtype();
    elementwise(iter, "op_pow", {dtype == at::kFloat ? exponent : checked_cast(exponent, dtype)});
  }
}

}  // namespace

void add_out(at::TensorIteratorBase& iter, const at::Scalar& alpha) {
  elementwise(iter, "op_add", {stored(iter, alpha)});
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

using namespace torch_vk;
using namespace torch_vk::ops;

REGISTER_PRIVATEUSE1_DISPATCH(add_stub, torch_vk::ops::add_out)
REGISTER_PRIVATEUSE1_DISPATCH(mul_stub, [](auto& iter) { scale(iter, "op_mul").evaluate(); })
REGISTER_PRIVATEUSE1_DISPATCH(div_true_stub, [](auto& iter) { scale(iter, "op_div").evaluate(); })
REGISTER_PRIVATEUSE1_DISPATCH(div_trunc_stub, [](auto& iter) {
  torch_vk::ops::divide(iter,
                        scale(iter, keeps_second_operand(iter) ? Function("op_div_trunc_unrounded")
                                                               : Function("op_div_trunc")));
})
REGISTER_PRIVATEUSE1_DISPATCH(div_floor_stub, [](auto& iter) {
  torch_vk::ops::divide(iter, scale(iter, "op_floor_divide"));
})
REGISTER_PRIVATEUSE1_DISPATCH(fmod_stub, [](auto& iter) {
  torch_vk::ops::divide(iter, {iter, iter.common_dtype(), "op_fmod"});
})
REGISTER_PRIVATEUSE1_DISPATCH(remainder_stub, [](auto& iter) {
  torch_vk::ops::divide(iter, {iter, iter.common_dtype(), "op_remainder"});
})

REGISTER_PRIVATEUSE1_DISPATCH(pow_tensor_scalar_stub, power_of_scalar)
REGISTER_PRIVATEUSE1_DISPATCH(pow_tensor_tensor_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "op_pow");
})
REGISTER_PRIVATEUSE1_DISPATCH(ldexp_stub, [](auto& iter) {
  elementwise(iter, toOpMathType(iter.input_dtype()), "op_ldexp");
})

TORCH_VK_ELEMENTWISE(atan2_stub, "op_atan2")
TORCH_VK_ELEMENTWISE(copysign_stub, "op_copysign")
TORCH_VK_ELEMENTWISE(xlogy_stub, "op_xlogy")
TORCH_VK_ELEMENTWISE(xlog1py_stub, "op_xlog1py")
TORCH_VK_FLOATING(hypot_stub, "op_hypot")
TORCH_VK_FLOATING(nextafter_stub, "op_nextafter")
TORCH_VK_FLOATING(logaddexp_stub, "op_logaddexp")
TORCH_VK_FLOATING(logaddexp2_stub, "op_logaddexp2")

REGISTER_PRIVATEUSE1_DISPATCH(complex_stub, [](TensorIterator& iter) {
  elementwise(iter, iter.dtype(), "op_complex");
})
REGISTER_PRIVATEUSE1_DISPATCH(polar_stub, [](TensorIterator& iter) {
  elementwise(iter, iter.dtype(), "op_polar");
})

TORCH_VK_ELEMENTWISE(bitwise_and_stub, "op_bitwise_and")
TORCH_VK_ELEMENTWISE(bitwise_or_stub, "op_bitwise_or")
TORCH_VK_ELEMENTWISE(bitwise_xor_stub, "op_bitwise_xor")
TORCH_VK_ELEMENTWISE(logical_and_stub, "op_logical_and")
TORCH_VK_ELEMENTWISE(logical_or_stub, "op_logical_or")
TORCH_VK_ELEMENTWISE(logical_xor_stub, "op_logical_xor")
REGISTER_PRIVATEUSE1_DISPATCH(lshift_stub, [](auto& iter) { shift(iter, "op_lshift"); })
REGISTER_PRIVATEUSE1_DISPATCH(rshift_stub, [](auto& iter) { shift(iter, "op_rshift"); })
REGISTER_PRIVATEUSE1_DISPATCH(gcd_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "op_gcd");
})
REGISTER_PRIVATEUSE1_DISPATCH(lcm_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "op_lcm");
})

REGISTER_PRIVATEUSE1_DISPATCH(addcmul_stub, [](auto& iter, const Scalar& value) {
  reject_bool(iter);
  elementwise(iter, "op_addcmul", {computed(iter, value)});
})
REGISTER_PRIVATEUSE1_DISPATCH(addcdiv_stub, [](auto& iter, const Scalar& value) {
  elementwise(iter, "op_addcdiv", {computed(iter, value)});
})
TORCH_VK_FLOATING(lerp_kernel_tensor_weight, "op_lerp")
REGISTER_PRIVATEUSE1_DISPATCH(lerp_kernel_scalar_weight, [](auto& iter, const Scalar& weight) {
  require_floating(iter);
  elementwise(iter, "op_lerp", {computed(iter, weight)});
})

}  // namespace at::native
