// Householder's QR. Q is the product of reflectors I - tau v v^H, with each v below the diagonal.

#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/ops/cat.h>

#include "backend/allocator.h"
#include "engines/elementwise/elementwise.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

/// With W = diag(tau) V^H, the product of the reflectors is I - V G^-1 W, where G is the unit upper
/// triangle of W V. Its adjoint takes the conjugate of tau, and the lower triangle.
void reflect_at_once(const at::Tensor& factors, const at::Tensor& tau, const at::Tensor& target,
                     bool adjoint) {
  const at::Tensor vectors = allocate_tensor(factors.mT().sizes(), factors.scalar_type());
  const at::Tensor weighted = allocate_tensor(vectors.sizes(), factors.scalar_type());
  Launch("ops/linalg/reflectors.comp", factors.scalar_type())
      .input("factors", factors, Describe::Strides)
      .input("tau", adjoint ? tau.conj() : tau, Describe::Strides)
      .output("vectors", vectors, Describe::Strides)
      .output("weighted", weighted, Describe::Strides)
      .run_over(vectors);
  const at::Tensor amounts = product_of(weighted.conj(), target);
  const Triangle coupling{.matrix = product_of(weighted.conj(), vectors.mT()),
                          .upper = !adjoint,
                          .unit_diagonal = true};
  coupling.solve(amounts);
  subtract_product(target, vectors.mT(), amounts);
}

/// Multiplies the target by Q, or its adjoint, from the left.
void reflect(const at::Tensor& factors, const at::Tensor& tau, const at::Tensor& target,
             bool adjoint) {
  const int64_t at_once = tuning().qr_reflectors_at_once;
  const int64_t blocks = target.numel() == 0 ? 0 : ceil_div(tau.size(1), at_once);
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t first = (adjoint ? block : blocks - 1 - block) * at_once;
    const int64_t end = std::min(first + at_once, tau.size(1));
    reflect_at_once(factors.slice(1, first).slice(2, first, end), tau.slice(1, first, end),
                    target.slice(1, first), adjoint);
  }
}

void reflect_panel(const at::Tensor& a, const at::Tensor& tau) {
  Launch launch("ops/linalg/qr_panel.comp", a.scalar_type());
  run_on_panels(launch.output("tau", tau, Describe::Strides), a);
}

/// The reflector depends only on the column's head and the length of the rest.
void reflect_tall_column(const at::Tensor& a, const at::Tensor& tau) {
  const at::Tensor head = a.slice(1, 0, 1);
  const at::Tensor rest = a.slice(1, 1);
  const at::Tensor length = column_norms(rest).to(a.scalar_type());
  const at::Tensor summary = at::cat({head, length}, 1);
  reflect_panel(summary, tau);
  head.copy_(summary.slice(1, 0, 1));
  elementwise(iterate({rest}, {rest, length, summary.slice(1, 1)}), a.scalar_type(),
              {"reflector_element", kLinalgFormulas});
}

void factor(const at::Tensor& a, const at::Tensor& tau) {
  const int64_t rows = a.size(1);
  const int64_t width = panel_width(rows);
  if (a.size(2) <= std::min(rows, width)) {
    (width > 1 ? reflect_panel : reflect_tall_column)(a, tau);
    return;
  }
  const int64_t cut = a.size(2) > rows ? rows : halfway(a.size(2), width);
  factor(a.slice(2, 0, cut), tau.slice(1, 0, cut));
  reflect(a, tau.slice(1, 0, cut), a.slice(2, cut), /*adjoint=*/true);
  if (cut < rows) {
    factor(Blocks(a, cut).bottom_right, tau.slice(1, cut));
  }
}

void geqrf(const at::Tensor& a, const at::Tensor& tau) {
  check_has_lapack("geqrf", a.scalar_type());
  if (a.numel() > 0) {
    factor(as_batch(a), as_batch(tau, 1));
  }
}

at::Tensor& orgqr(at::Tensor& a, const at::Tensor& tau) {
  check_has_lapack("orgqr", a.scalar_type());
  const at::Tensor q = as_batch(a);
  const at::Tensor factors = q.narrow(2, 0, tau.size(-1)).clone();
  set_identity(q);
  reflect(factors, as_batch_like(tau, a, 1), q, /*adjoint=*/false);
  return a;
}

void ormqr(const at::Tensor& factors, const at::Tensor& tau, const at::Tensor& other, bool left,
           bool adjoint) {
  check_has_lapack("ormqr", factors.scalar_type());
  TORCH_CHECK(tau.size(-1) <= std::min(factors.size(-2), factors.size(-1)),
              "torch.ormqr: tau names more reflectors than input holds");
  // X Q is the adjoint of Q^H X^H.
  reflect(as_batch_like(factors, other), as_batch_like(tau, other, 1),
          left ? as_batch(other) : as_batch(other).mH(), adjoint == left);
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(geqrf_stub, &torch_vk::ops::geqrf)
REGISTER_PRIVATEUSE1_DISPATCH(orgqr_stub, &torch_vk::ops::orgqr)
REGISTER_PRIVATEUSE1_DISPATCH(ormqr_stub, &torch_vk::ops::ormqr)

}  // namespace at::native
