#include <ATen/Dispatch.h>
#include <ATen/native/TensorCompare.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/conj_physical.h>

#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/scalars.h"
#include "generated/elementwise.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

void round_decimals(at::TensorIteratorBase& iter, int64_t decimals) {
  require_floating(iter);
  const double power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  elementwise(iter, decimals < 0 ? Function("op_round_tens") : Function("op_round_fraction"),
              {power});
}

void nan_to_num(at::TensorIteratorBase& iter, std::optional<double> nan,
                std::optional<double> highest, std::optional<double> lowest) {
  const double largest = AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, c10::toRealValueType(iter.dtype()), "nan_to_num",
      [] { return static_cast<double>(std::numeric_limits<scalar_t>::max()); });
  elementwise(iter, "op_nan_to_num",
              {nan.value_or(0), highest.value_or(largest), lowest.value_or(-largest)});
}

}  // namespace

// PyTorch's default kernel would call the stub without passing the dtype gate.
at::Tensor& conj_physical_(at::Tensor& self) {
  return self.is_complex() ? at::conj_physical_out(self, self) : self;
}

}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk;
using namespace torch_vk::ops;

REGISTER_PRIVATEUSE1_DISPATCH(bitwise_not_stub, [](TensorIteratorBase& iter) {
  elementwise(iter, "op_bitwise_xor", {iter.dtype() == kBool ? 1 : -1});
})
REGISTER_PRIVATEUSE1_DISPATCH(logit_stub, [](TensorIteratorBase& iter, const Scalar& margin) {
  elementwise(iter, "op_logit", {stored(iter, margin)});
})
REGISTER_PRIVATEUSE1_DISPATCH(round_decimals_stub, round_decimals)
REGISTER_PRIVATEUSE1_DISPATCH(nan_to_num_stub, torch_vk::ops::nan_to_num)

// For the stubs whose output has another dtype than their input.
#define TORCH_VK_OF_INPUT(stub, function) \
  REGISTER_PRIVATEUSE1_DISPATCH(          \
      stub, [](TensorIteratorBase& iter) { elementwise(iter, iter.input_dtype(), function); })

TORCH_VK_OF_INPUT(logical_not_stub, "op_logical_not")
TORCH_VK_OF_INPUT(isposinf_stub, "op_isposinf")
TORCH_VK_OF_INPUT(isneginf_stub, "op_isneginf")
TORCH_VK_OF_INPUT(signbit_stub, "op_signbit")
TORCH_VK_OF_INPUT(frexp_stub, "op_frexp")

TORCH_VK_ELEMENTWISE(abs_stub, "op_abs")
TORCH_VK_ELEMENTWISE(neg_stub, "op_neg")
TORCH_VK_ELEMENTWISE(sign_stub, "op_sign")
TORCH_VK_ELEMENTWISE(sgn_stub, "op_sign")
TORCH_VK_ELEMENTWISE(angle_stub, "op_angle")
TORCH_VK_ELEMENTWISE(conj_physical_stub, "op_conj")
TORCH_VK_ELEMENTWISE(reciprocal_stub, "op_reciprocal")
TORCH_VK_ELEMENTWISE(sqrt_stub, "op_sqrt")
TORCH_VK_ELEMENTWISE(rsqrt_stub, "op_rsqrt")
TORCH_VK_ELEMENTWISE(exp_stub, "op_exp")
TORCH_VK_ELEMENTWISE(exp2_stub, "op_exp2")
TORCH_VK_ELEMENTWISE(expm1_stub, "op_expm1")
TORCH_VK_ELEMENTWISE(log_stub, "op_log")
TORCH_VK_ELEMENTWISE(log1p_stub, "op_log1p")
TORCH_VK_ELEMENTWISE(log2_stub, "op_log2")
TORCH_VK_ELEMENTWISE(log10_stub, "op_log10")
TORCH_VK_ELEMENTWISE(sin_stub, "op_sin")
TORCH_VK_ELEMENTWISE(cos_stub, "op_cos")
TORCH_VK_ELEMENTWISE(tan_stub, "op_tan")
TORCH_VK_ELEMENTWISE(asin_stub, "op_asin")
TORCH_VK_ELEMENTWISE(acos_stub, "op_acos")
TORCH_VK_ELEMENTWISE(atan_stub, "op_atan")
TORCH_VK_ELEMENTWISE(sinh_stub, "op_sinh")
TORCH_VK_ELEMENTWISE(cosh_stub, "op_cosh")
TORCH_VK_ELEMENTWISE(tanh_stub, "op_tanh")
TORCH_VK_ELEMENTWISE(asinh_stub, "op_asinh")
TORCH_VK_ELEMENTWISE(acosh_stub, "op_acosh")
TORCH_VK_ELEMENTWISE(atanh_stub, "op_atanh")
TORCH_VK_ELEMENTWISE(sinc_stub, "op_sinc")
TORCH_VK_ELEMENTWISE(sigmoid_stub, "op_sigmoid")
TORCH_VK_FLOATING(floor_stub, "op_floor")
TORCH_VK_FLOATING(ceil_stub, "op_ceil")
TORCH_VK_FLOATING(trunc_stub, "op_trunc")
TORCH_VK_FLOATING(round_stub, "op_round")
TORCH_VK_FLOATING(frac_stub, "op_frac")

}  // namespace at::native
