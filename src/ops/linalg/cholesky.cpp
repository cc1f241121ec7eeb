#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/LinearAlgebraUtils.h>

#include "backend/allocator.h"
#include "generated/linalg.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

/// Reads the lower triangle, and leaves the other undefined. `a` starts at row and column `offset`
/// of the matrix that info speaks of.
void factor(const at::Tensor& a, const at::Tensor& info, int64_t offset) {
  if (a.size(1) <= tuning().linalg_leaf_order) {
    Launch launch("ops/linalg/cholesky.comp", a.scalar_type());
    launch.define("LEAF_ORDER", tuning().linalg_leaf_order)
        .output("info", info, Describe::Strides)
        .index("offset", offset);
    run_on_panels(launch, a);
    return;
  }
  const int64_t cut = halfway(a.size(1), tuning().linalg_leaf_order);
  const Blocks blocks(a, cut);
  factor(blocks.top_left, info, offset);
  Triangle{blocks.top_left}.conjugated().solve(blocks.bottom_left.mT());
  subtract_product(blocks.bottom_right, blocks.bottom_left, blocks.bottom_left.mH());
  factor(blocks.bottom_right, info, offset + cut);
}

void cholesky(const at::Tensor& a, const at::Tensor& info, bool upper) {
  check_has_lapack("cholesky", a.scalar_type());
  if (a.numel() == 0) {
    info.zero_();
    return;
  }
  factor(upper ? as_batch(a).mT() : as_batch(a), as_batch(info, 0), 0);
}

/// The L of L @ L^H.
Triangle lower_factor(const at::Tensor& stored, bool upper) {
  return {upper ? stored.mH() : stored};
}

/// `info` is on the host.
at::Tensor& cholesky_inverse(at::Tensor& a, at::Tensor& info, bool upper) {
  check_has_lapack("cholesky_inverse", a.scalar_type());
  if (a.numel() == 0) {
    return a;
  }
  const at::Tensor matrices = as_batch(a);
  const auto [has_zero, first_zero] = matrices.diagonal(0, 1, 2).eq(0).max(1);
  info.view(-1).copy_(first_zero.add(1).mul_(has_zero));

  const at::Tensor root = allocate_tensor(matrices.sizes(), a.scalar_type());
  set_identity(root);
  lower_factor(matrices, upper).solve(root);
  // The mean with its adjoint is exactly Hermitian, however the products were rounded.
  const at::Tensor half = product_of(root.mH(), root).mul_(0.5);
  matrices.copy_(half.mH()).add_(half);
  return a;
}

}  // namespace

at::Tensor _cholesky_solve_helper(const at::Tensor& self, const at::Tensor& A, bool upper) {
  check_has_lapack("cholesky_solve", self.scalar_type());
  at::native::linearSolveCheckInputs(self, A, "cholesky_solve");
  at::Tensor result = at::native::cloneBatchedColumnMajor(self);
  const Triangle lower = lower_factor(as_batch_like(A, result), upper);
  lower.solve(as_batch(result));
  lower.adjoint().solve(as_batch(result));
  return result;
}

}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(cholesky_stub, &torch_vk::ops::cholesky)
REGISTER_PRIVATEUSE1_DISPATCH(cholesky_inverse_stub, &torch_vk::ops::cholesky_inverse)

}  // namespace at::native
