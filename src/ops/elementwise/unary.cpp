#include <ATen/Dispatch.h>
#include <ATen/native/TensorCompare.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/conj_physical.h>

#include "backend/current_device.h"
#include "backend/dtypes.h"
#include "backend/fallback.h"
#include "generated/elementwise.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/scalars.h"
#include "ops/tensor/float64_bits.h"

namespace torch_vk::ops {
namespace {

void round_decimals(at::TensorIteratorBase& iter, int64_t decimals) {
  require_floating(iter);
  const double power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  elementwise(iter,
              decimals < 0 ? Literal("math_round(quotient(a, args.power)) * args.power")
                           : Literal("quotient(math_round(a * args.power), args.power)"),
              {{"power", power}});
}

void nan_to_num(at::TensorIteratorBase& iter, std::optional<double> nan,
                std::optional<double> highest, std::optional<double> lowest) {
  const double largest = AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, c10::toRealValueType(iter.dtype()), "nan_to_num",
      [] { return static_cast<double>(std::numeric_limits<scalar_t>::max()); });
  elementwise(iter, "made_finite(a, args.nan, args.highest, args.lowest)",
              {{"nan", nan.value_or(0)},
               {"highest", highest.value_or(largest)},
               {"lowest", lowest.value_or(-largest)}});
}

}  // namespace

// PyTorch's default kernel would call the stub without passing the dtype gate.
at::Tensor& conj_physical_(at::Tensor& self) {
  return self.is_complex() ? at::conj_physical_out(self, self) : self;
}

void reciprocal_out(at::TensorIteratorBase& iter) {
  const auto computable = [](at::ScalarType dtype) {
    return is_computable(dtype, current_device().capabilities());
  };
  if (computable(iter.common_dtype()) && computable(iter.dtype(0)) && computable(iter.dtype(1))) {
    elementwise(iter, "quotient(as_T(1), a)");
  } else if (!try_reciprocal_of_float64_bits(iter.input(), iter.output())) {
    call_on_cpu("aten::reciprocal", "out", iter.input(), iter.output());
  }
}

}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk::ops;

REGISTER_PRIVATEUSE1_DISPATCH(abs_stub, [](TensorIteratorBase& iter) {
  reject_bool(iter);
  elementwise(iter, "math_abs(a)");
})
REGISTER_PRIVATEUSE1_DISPATCH(bitwise_not_stub, [](TensorIteratorBase& iter) {
  elementwise(iter, "a ^ args.ones", {{"ones", iter.dtype() == kBool ? 1 : -1}});
})
REGISTER_PRIVATEUSE1_DISPATCH(logit_stub, [](TensorIteratorBase& iter, const Scalar& margin) {
  elementwise(iter, "logit(a, args.margin)", {stored(iter, "margin", margin)});
})
REGISTER_PRIVATEUSE1_DISPATCH(round_decimals_stub, round_decimals)
REGISTER_PRIVATEUSE1_DISPATCH(nan_to_num_stub, torch_vk::ops::nan_to_num)

// For the stubs whose output has another dtype than their input.
#define TORCH_VK_OF_INPUT(stub, expression) \
  REGISTER_PRIVATEUSE1_DISPATCH(            \
      stub, [](TensorIteratorBase& iter) { elementwise(iter, iter.input_dtype(), expression); })

TORCH_VK_OF_INPUT(logical_not_stub, "a == T(0)")
TORCH_VK_OF_INPUT(isposinf_stub, "a == T_INFINITY")
TORCH_VK_OF_INPUT(isneginf_stub, "a == -T_INFINITY")
TORCH_VK_OF_INPUT(signbit_stub, "has_sign_bit(a)")
TORCH_VK_OF_INPUT(frexp_stub, "split_exponent(a, out1)")

TORCH_VK_ELEMENTWISE(neg_stub, "-a")
TORCH_VK_ELEMENTWISE(sign_stub, "sign_of(a)")
TORCH_VK_ELEMENTWISE(sgn_stub, "sign_of(a)")
TORCH_VK_ELEMENTWISE(angle_stub, "angle_of(a)")
TORCH_VK_ELEMENTWISE(conj_physical_stub, "math_conj(a)")
TORCH_VK_ELEMENTWISE(sqrt_stub, "square_root(a)")
TORCH_VK_ELEMENTWISE(rsqrt_stub, "math_rsqrt(a)")
TORCH_VK_ELEMENTWISE(exp_stub, "math_exp(a)")
TORCH_VK_ELEMENTWISE(exp2_stub, "math_exp2(a)")
TORCH_VK_ELEMENTWISE(expm1_stub, "math_expm1(a)")
TORCH_VK_ELEMENTWISE(log_stub, "math_log(a)")
TORCH_VK_ELEMENTWISE(log1p_stub, "math_log1p(a)")
TORCH_VK_ELEMENTWISE(log2_stub, "math_log2(a)")
TORCH_VK_ELEMENTWISE(log10_stub, "math_log(a) / math_log(10)")
TORCH_VK_ELEMENTWISE(sin_stub, "math_sin(a)")
TORCH_VK_ELEMENTWISE(cos_stub, "math_cos(a)")
TORCH_VK_ELEMENTWISE(tan_stub, "math_tan(a)")
TORCH_VK_ELEMENTWISE(asin_stub, "math_asin(a)")
TORCH_VK_ELEMENTWISE(acos_stub, "math_acos(a)")
TORCH_VK_ELEMENTWISE(atan_stub, "math_atan(a)")
TORCH_VK_ELEMENTWISE(sinh_stub, "math_sinh(a)")
TORCH_VK_ELEMENTWISE(cosh_stub, "math_cosh(a)")
TORCH_VK_ELEMENTWISE(tanh_stub, "math_tanh(a)")
TORCH_VK_ELEMENTWISE(asinh_stub, "math_asinh(a)")
TORCH_VK_ELEMENTWISE(acosh_stub, "math_acosh(a)")
TORCH_VK_ELEMENTWISE(atanh_stub, "math_atanh(a)")
TORCH_VK_ELEMENTWISE(sinc_stub, "sinc(a)")
TORCH_VK_ELEMENTWISE(sigmoid_stub, "math_sigmoid(a)")
TORCH_VK_FLOATING(floor_stub, "math_floor(a)")
TORCH_VK_FLOATING(ceil_stub, "math_ceil(a)")
TORCH_VK_FLOATING(trunc_stub, "math_trunc(a)")
TORCH_VK_FLOATING(round_stub, "math_round(a)")
TORCH_VK_FLOATING(frac_stub, "a - math_trunc(a)")

}  // namespace at::native
