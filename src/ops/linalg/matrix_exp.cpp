// exp(A) by scaling and squaring: Taylor's series for A / 2^s, squared s times.

#include <ATen/native/LinearAlgebraUtils.h>
#include <ATen/ops/where.h>

#include <cmath>

#include "backend/allocator.h"
#include "engines/elementwise/elementwise.h"
#include "engines/matrix/gemm.h"
#include "generated/linalg.h"
#include "kernel/dtypes.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

/// The first 20 terms in 7 products, by Horner's rule in x^4 (Paterson and Stockmeyer).
at::Tensor taylor_series(const at::Tensor& x) {
  const at::Tensor identity = allocate_tensor(x.sizes().slice(1), x.scalar_type());
  set_identity(identity);
  const at::Tensor square = product_of(x, x);
  const at::Tensor cube = product_of(square, x);
  const at::Tensor fourth = product_of(square, square);
  at::Tensor sum = x.new_zeros(x.sizes());
  constexpr int kLastGroup = 16;
  for (int power = kLastGroup; power >= 0; power -= 4) {
    if (power < kLastGroup) {
      sum = product_of(sum, fourth);
    }
    const auto coefficient = [power](int step) { return 1 / std::tgamma(power + step + 1); };
    elementwise(iterate({sum}, {sum, cube, square, x, identity}), x.scalar_type(),
                {"add_taylor_terms", kLinalgFormulas},
                {coefficient(0), coefficient(1), coefficient(2), coefficient(3)});
  }
  return sum;
}

at::Tensor exponential(const at::Tensor& matrices) {
  const at::Tensor norms = matrices.abs().sum(1, /*keepdim=*/true).amax(2, /*keepdim=*/true);
  // Up to this norm, the terms that the series leaves out are below the rounding error.
  const double reach = norms.scalar_type() == at::kDouble ? 1.2 : 3;
  const at::Tensor squarings = allocate_tensor(norms.sizes(), at::kInt);
  elementwise(iterate({squarings}, {norms}), norms.scalar_type(),
              {"count_squarings", kLinalgFormulas}, {reach});
  const at::Tensor scaled = allocate_tensor(matrices.sizes(), matrices.scalar_type());
  elementwise(iterate({scaled}, {matrices, norms, squarings}), matrices.scalar_type(),
              {"before_squarings", kLinalgFormulas});

  at::Tensor result = taylor_series(scaled);
  const int64_t most = squarings.max().item().toLong();
  for (int64_t done = 0; done < most; ++done) {
    result = at::where(squarings.gt(done), product_of(result, result), result);
  }
  return result;
}

}  // namespace

at::Tensor linalg_matrix_exp(const at::Tensor& self) {
  at::native::squareCheckInputs(self, "linalg.matrix_exp");
  if (self.numel() == 0 || self.size(-1) == 1) {
    return self.exp();
  }
  const at::ScalarType dtype = self.scalar_type();
  check_has_product("matrix_exp", dtype);
  return exponential(as_batch_like(self, self).to(widened(dtype))).view(self.sizes()).to(dtype);
}

}  // namespace torch_vk::ops
