#include <ATen/native/TensorCompare.h>
#include <ATen/native/UnaryOps.h>

#include "ops/elementwise/elementwise.h"

namespace at::native {

using torch_vk::ops::elementwise;

REGISTER_PRIVATEUSE1_DISPATCH(abs_stub, [](TensorIteratorBase& iter) {
  TORCH_CHECK_NOT_IMPLEMENTED(iter.dtype() != kBool, "abs is not implemented for Bool");
  elementwise(iter, isFloatingType(iter.dtype()) ? torch_vk::Literal("abs(a)")
                                                 : torch_vk::Literal("a < T(0) ? -a : a"));
})
REGISTER_PRIVATEUSE1_DISPATCH(bitwise_not_stub, [](TensorIteratorBase& iter) {
  elementwise(iter, "a ^ args.ones", {{"ones", iter.dtype() == kBool ? 1 : -1}});
})
REGISTER_PRIVATEUSE1_DISPATCH(logical_not_stub, [](TensorIteratorBase& iter) {
  elementwise(iter, iter.input_dtype(), "a == T(0)");
})
REGISTER_PRIVATEUSE1_DISPATCH(isposinf_stub, [](TensorIteratorBase& iter) {
  elementwise(iter, iter.input_dtype(), "a == T_INFINITY");
})
REGISTER_PRIVATEUSE1_DISPATCH(isneginf_stub, [](TensorIteratorBase& iter) {
  elementwise(iter, iter.input_dtype(), "a == -T_INFINITY");
})

TORCH_VK_ELEMENTWISE(neg_stub, "-a")
TORCH_VK_ELEMENTWISE(sign_stub, "sign_of(a)")
TORCH_VK_ELEMENTWISE(reciprocal_stub, "1 / a")
TORCH_VK_ELEMENTWISE(sqrt_stub, "math_sqrt(a)")
TORCH_VK_ELEMENTWISE(rsqrt_stub, "math_rsqrt(a)")
TORCH_VK_ELEMENTWISE(exp_stub, "math_exp(a)")
TORCH_VK_ELEMENTWISE(expm1_stub, "math_expm1(a)")
TORCH_VK_ELEMENTWISE(log_stub, "math_log(a)")
TORCH_VK_ELEMENTWISE(log1p_stub, "math_log1p(a)")
TORCH_VK_ELEMENTWISE(log2_stub, "math_log2(a)")
TORCH_VK_ELEMENTWISE(log10_stub, "math_log(a) / math_log(10)")
TORCH_VK_ELEMENTWISE(sin_stub, "math_sin(a)")
TORCH_VK_ELEMENTWISE(cos_stub, "math_cos(a)")
TORCH_VK_ELEMENTWISE(tan_stub, "math_sin(a) / math_cos(a)")
TORCH_VK_ELEMENTWISE(asin_stub, "math_atan2(a, other_leg(a))")
TORCH_VK_ELEMENTWISE(acos_stub, "math_atan2(other_leg(a), a)")
TORCH_VK_ELEMENTWISE(atan_stub, "math_atan2(a, 1)")
TORCH_VK_ELEMENTWISE(tanh_stub, "math_tanh(a)")
TORCH_VK_ELEMENTWISE(sigmoid_stub, "math_sigmoid(a)")
TORCH_VK_ELEMENTWISE(erf_stub, "math_erf(a)")
TORCH_VK_ELEMENTWISE(floor_stub, "floor(a)")
TORCH_VK_ELEMENTWISE(ceil_stub, "ceil(a)")
TORCH_VK_ELEMENTWISE(trunc_stub, "trunc(a)")
TORCH_VK_ELEMENTWISE(round_stub, "roundEven(a)")

}  // namespace at::native
