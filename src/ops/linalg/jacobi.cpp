// Singular values and Hermitian eigenvalues by one-sided Jacobi rotations.
//
// The signs of singular vectors and eigenvectors are LAPACK's choice, which no other method
// repeats. So a caller that can see the vectors gets them from the CPU route, and ours serve only
// operators whose results and derivatives do not depend on the signs.

#include <ATen/ops/linalg_eigvalsh_native.h>
#include <ATen/ops/linalg_pinv_native.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/linalg_svdvals_native.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/real.h>
#include <ATen/ops/where.h>
#include <c10/util/ScopeExit.h>

#include <utility>

#include "backend/allocator.h"
#include "backend/fallback.h"
#include "engines/reduce/team.h"
#include "generated/linalg.h"
#include "kernel/current_device.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

thread_local bool signs_are_hidden = false;

/// Held around an operator that keeps the vectors to itself.
[[nodiscard]] auto hide_signs() {
  return c10::make_scope_exit(
      [before = std::exchange(signs_are_hidden, true)] { signs_are_hidden = before; });
}

/// A sweep does several times the arithmetic of LAPACK's whole method, in a launch for each column,
/// so large matrices are left to the CPU. So are NaN and infinity, for its errors.
bool suits_jacobi(const at::Tensor& a, bool wants_vectors) {
  return has_lapack(a.scalar_type()) && (signs_are_hidden || !wants_vectors) &&
         std::min(a.size(-2), a.size(-1)) <= tuning().jacobi_max_order &&
         a.isfinite().all().item().toBool();
}

/// Square matrices times the unitary `rotation` that makes their columns orthogonal.
struct Orthogonalized {
  at::Tensor columns;
  at::Tensor rotation;  ///< has no rows unless it was asked for
};

/// The matrices must be scaled to about 1. Empty if the sweeps do not converge.
std::optional<Orthogonalized> orthogonalize(const at::Tensor& matrices, bool wants_rotation) {
  constexpr int kMostSweeps = 60;
  const int64_t batches = matrices.size(0);
  const int64_t order = matrices.size(2);
  const at::Tensor stacked =
      allocate_tensor({batches, order, wants_rotation ? 2 * order : order}, matrices.scalar_type())
          .mT();
  Orthogonalized result{stacked.slice(1, 0, order), stacked.slice(1, order)};
  result.columns.copy_(matrices);
  set_identity(result.rotation);

  const int64_t pairs = ceil_div(order, 2);
  const Teams teams(batches * pairs, order, /*strided=*/false);
  const at::Tensor rotated = allocate_tensor({}, at::kInt);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    rotated.zero_();
    for (int64_t round = 0; round < 2 * pairs - 1; ++round) {
      Launch launch("ops/linalg/rotate_columns.comp", matrices.scalar_type());
      teams.bind(launch)
          .output("a", stacked)
          .output("rotated", rotated, Describe::Address)
          .divisors("pairs", pairs)
          .index("round", round)
          .run_workgroups(teams.workgroups());
    }
    if (!rotated.item().toBool()) {
      return result;
    }
  }
  return std::nullopt;
}

/// `order` is [batch, 1, column].
at::Tensor pick_columns(const at::Tensor& matrices, const at::Tensor& order) {
  return matrices.gather(2, order.expand_as(matrices));
}

void copy_batch(const at::Tensor& out, const at::Tensor& batch) {
  out.copy_(batch.reshape(out.sizes()));
}

/// For tall matrices Q R. If R^H W has the orthogonal columns V S, then R is W S V^H.
bool find_singular_values(const at::Tensor& a, bool wants_vectors, const at::Tensor& u,
                          const at::Tensor& values, const at::Tensor& v) {
  const at::Tensor matrices = a.reshape({-1, a.size(-2), a.size(-1)});
  const at::Tensor scale = scale_of(matrices, {1, 2});
  const auto [q, r] = at::linalg_qr(matrices.div(scale), wants_vectors ? "reduced" : "r");
  const std::optional<Orthogonalized> found = orthogonalize(r.mH(), wants_vectors);
  if (!found) {
    return false;
  }
  const auto [sorted, order] = column_norms(found->columns).sort(2, /*descending=*/true);
  copy_batch(values, sorted.mul(scale));
  if (wants_vectors) {
    copy_batch(u, product_of(q, pick_columns(found->rotation, order)));
    // Unlike a division by the values, this gives directions to the columns that vanish.
    const auto [directions, lengths] = at::linalg_qr(pick_columns(found->columns, order));
    const at::Tensor flipped = at::real(lengths.diagonal(0, 1, 2)).lt(0).unsqueeze(1);
    copy_batch(v, at::where(flipped, directions.neg(), directions));
  }
  return true;
}

/// A shift makes every eigenvalue positive, so that the singular vectors are eigenvectors.
bool find_eigenvalues(const at::Tensor& lower, bool wants_vectors, const at::Tensor& values,
                      const at::Tensor& vectors) {
  const at::Tensor stored = lower.reshape({-1, lower.size(-2), lower.size(-1)});
  const at::Tensor matrices = stored.tril(-1);
  matrices.add_(matrices.mH().clone()).diagonal(0, 1, 2).copy_(at::real(stored.diagonal(0, 1, 2)));
  const at::Tensor scale = scale_of(matrices, {1, 2});
  const at::Tensor shifted = matrices.div_(scale).clone();
  shifted.diagonal(0, 1, 2).add_(at::linalg_vector_norm(matrices, 2, {{1, 2}}).unsqueeze(1));
  const std::optional<Orthogonalized> found = orthogonalize(shifted, /*wants_rotation=*/true);
  if (!found) {
    return false;
  }
  // Rayleigh quotients do not suffer from the rounding of the shift.
  const at::Tensor& basis = found->rotation;
  const auto overlaps = [&basis](const at::Tensor& columns) {
    return at::real(basis.conj().mul(columns).sum(1, /*keepdim=*/true));
  };
  const auto [sorted, order] = overlaps(product_of(matrices, basis)).div(overlaps(basis)).sort(2);
  copy_batch(values, sorted.mul(scale));
  if (wants_vectors) {
    copy_batch(vectors, pick_columns(basis, order));
  }
  return true;
}

at::Tensor adjoint_if(bool condition, const at::Tensor& tensor) {
  return condition ? tensor.mH() : tensor;
}

}  // namespace

at::Tensor linalg_svdvals(const at::Tensor& a, std::optional<std::string_view> driver) {
  const auto hidden = hide_signs();
  return at::native::linalg_svdvals(a, driver);
}

at::Tensor linalg_eigvalsh(const at::Tensor& a, std::string_view triangle) {
  const auto hidden = hide_signs();
  return at::native::linalg_eigvalsh(a, triangle);
}

void _linalg_svd_U(const at::Tensor& A, bool full_matrices, bool compute_uv,
                   std::optional<std::string_view> driver, const at::Tensor& U, const at::Tensor& S,
                   const at::Tensor& Vh) {
  const bool wide = A.size(-2) < A.size(-1);
  const at::Tensor v = adjoint_if(compute_uv, Vh);
  const bool done = !driver && !(compute_uv && full_matrices) && suits_jacobi(A, compute_uv) &&
                    (A.numel() == 0 || find_singular_values(adjoint_if(wide, A), compute_uv,
                                                            wide ? v : U, S, wide ? U : v));
  if (!done) {
    call_on_cpu("aten::_linalg_svd", "U", A, full_matrices, compute_uv, driver, U, S, Vh);
  }
}

void _linalg_eigh_eigenvalues(const at::Tensor& A, std::string_view UPLO, bool compute_v,
                              const at::Tensor& eigenvalues, const at::Tensor& eigenvectors) {
  const at::Tensor lower = adjoint_if(UPLO == "U" || UPLO == "u", A);
  const bool done =
      suits_jacobi(A, compute_v) &&
      (A.numel() == 0 || find_eigenvalues(lower, compute_v, eigenvalues, eigenvectors));
  if (!done) {
    call_on_cpu("aten::_linalg_eigh", "eigenvalues", A, UPLO, compute_v, eigenvalues, eigenvectors);
  }
}

at::Tensor linalg_pinv_atol_rtol_tensor(const at::Tensor& self,
                                        const std::optional<at::Tensor>& atol,
                                        const std::optional<at::Tensor>& rtol, bool hermitian) {
  const auto hidden = hide_signs();
  return at::native::linalg_pinv(self, atol, rtol, hermitian);
}

}  // namespace torch_vk::ops
