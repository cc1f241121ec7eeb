// Operators whose sums are too short for the matrix core.

#include <ATen/native/Cross.h>
#include <ATen/native/LinearAlgebra.h>

#include "backend/dtypes.h"
#include "generated/matrix.h"
#include "ops/elementwise/elementwise.h"
#include "ops/matrix/product.h"

namespace torch_vk::ops {
namespace {

void add_outer_product(at::TensorIterator& iter, const at::Scalar& beta, const at::Scalar& alpha) {
  const at::ScalarType dtype = iter.dtype();
  if (dtype != at::kBool) {
    check_has_product("addr", dtype);
  }
  const NamedScalar factor{"alpha", checked_cast(alpha, dtype)};
  if (beta.toComplexDouble() == 0.0) {  // The addend's NaNs must not spread.
    elementwise(iter, dtype, "math_mul(math_mul(args.alpha, b), c)", {factor});
  } else {
    elementwise(iter, dtype, "math_mul(args.beta, a) + math_mul(math_mul(args.alpha, b), c)",
                {factor, {"beta", checked_cast(beta, dtype)}});
  }
}

void cross_product(const at::Tensor& out, const at::Tensor& left, const at::Tensor& right,
                   int64_t dim) {
  check_has_product("cross", out.scalar_type());
  const auto results = out.unbind(dim);
  const auto u = left.unbind(dim);
  const auto v = right.unbind(dim);
  elementwise(iterate({results[0], results[1], results[2]}, {u[0], u[1], u[2], v[0], v[1], v[2]}),
              out.scalar_type(),
              "out2 = math_mul(a, e) - math_mul(b, d), out1 = math_mul(c, d) - math_mul(a, f), "
              "math_mul(b, f) - math_mul(c, e)");
}

}  // namespace

at::Tensor trace(const at::Tensor& self) {
  check_has_product("trace", self.scalar_type());
  TORCH_CHECK(self.dim() == 2, "trace: expected a matrix, but got tensor with dim ", self.dim());
  return self.diagonal().sum();
}

}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(addr_stub, &torch_vk::ops::add_outer_product)
REGISTER_PRIVATEUSE1_DISPATCH(cross_stub, &torch_vk::ops::cross_product)

}  // namespace at::native
