// Operators whose sums are too short for the GEMM engine.

#include <ATen/native/Cross.h>
#include <ATen/native/LinearAlgebra.h>

#include "engines/elementwise/elementwise.h"
#include "engines/matrix/gemm.h"
#include "generated/matrix.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

constexpr Literal kShortProducts = "ops/matrix/short_products.glsl";

void add_outer_product(at::TensorIterator& iter, const at::Scalar& beta, const at::Scalar& alpha) {
  const at::ScalarType dtype = iter.dtype();
  if (dtype != at::kBool) {
    check_has_product("addr", dtype);
  }
  const at::Scalar factor = checked_cast(alpha, dtype);
  if (beta.toComplexDouble() == 0.0) {  // The addend's NaNs must not spread.
    elementwise(iter, dtype, {"outer", kShortProducts}, {factor});
  } else {
    elementwise(iter, dtype, {"add_outer", kShortProducts}, {factor, checked_cast(beta, dtype)});
  }
}

void cross_product(const at::Tensor& out, const at::Tensor& left, const at::Tensor& right,
                   int64_t dim) {
  check_has_product("cross", out.scalar_type());
  const auto results = out.unbind(dim);
  const auto u = left.unbind(dim);
  const auto v = right.unbind(dim);
  elementwise(iterate({results[0], results[1], results[2]}, {u[0], u[1], u[2], v[0], v[1], v[2]}),
              out.scalar_type(), {"cross_product", kShortProducts});
}

}  // namespace

at::Tensor trace(const at::Tensor& self) {
  TORCH_CHECK_NOT_IMPLEMENTED(!c10::isBarebonesUnsignedType(self.scalar_type()),
                              "trace is not implemented for ", self.scalar_type());
  TORCH_CHECK(self.dim() == 2, "trace: expected a matrix, but got tensor with dim ", self.dim());
  return self.diagonal().sum();
}

}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(addr_stub, &torch_vk::ops::add_outer_product)
REGISTER_PRIVATEUSE1_DISPATCH(cross_stub, &torch_vk::ops::cross_product)

}  // namespace at::native
