// eigh and the SVD. Matrices that are not finite go to the CPU, whose errors for them vary.

#include "ops/linalg/spectrum.h"

#include "backend/fallback.h"
#include "engines/elementwise/elementwise.h"
#include "generated/linalg.h"

namespace torch_vk::ops {
namespace {

bool suits_device(const at::Tensor& a) {
  return has_lapack(a.scalar_type()) &&
         std::min(a.size(-2), a.size(-1)) <= tuning().spectrum_max_order;
}

void eigh(const at::Tensor& lower, const at::Tensor& values, const at::Tensor& vectors) {
  if (lower.size(1) <= largest_jacobi_order(lower.scalar_type())) {
    jacobi_eigh(lower, values, vectors);
    return;
  }
  const Condensed tridiagonal = tridiagonalize(lower);
  if (!vectors.defined()) {
    values.copy_(bisect(tridiagonal, lower.size(1)));
    return;
  }
  const Eigenpairs found = divide_and_conquer(tridiagonal, lower.size(1));
  values.copy_(found.values);
  tridiagonal.reflectors.apply(vectors.copy_(found.vectors));
}

/// As Gram and Schmidt would, but a column that depends on the earlier ones gets a direction too.
void orthonormalize(const at::Tensor& columns) {
  const Reflectors q = qr_of(columns);
  q.form(columns);
  elementwise(iterate({columns}, {columns, q.factors.diagonal(0, 1, 2).unsqueeze(1)}),
              columns.scalar_type(), {"with_sign_of", kLinalgFormulas});
}

void square_svd(const at::Tensor& a, const at::Tensor& u, const at::Tensor& values,
                const at::Tensor& v) {
  const int64_t order = a.size(1);
  if (order <= largest_jacobi_order(a.scalar_type())) {
    jacobi_svd(a, u, values, v);
    return;
  }
  const Condensed tridiagonal = bidiagonalize(a);
  Eigenpairs found = u.defined() ? divide_and_conquer(tridiagonal, order)
                                 : Eigenpairs{.values = bisect(tridiagonal, order)};
  // A value that is zero but for rounding may have either sign.
  values.copy_(found.values.flip(1).clamp_min_(0));
  if (!u.defined()) {
    return;
  }
  // The vectors of a small value mix with those of its negative, and their halves are then not
  // orthogonal. Correcting the smaller by the larger changes the product only by rounding errors.
  found.vectors = found.vectors.flip(2).unflatten(1, {order, 2}).movedim(2, 0).flatten(0, 1);
  orthonormalize(found.vectors);
  const at::Tensor both = found.vectors.to(a.scalar_type());
  tridiagonal.reflectors.apply(both);
  v.copy_(both.slice(0, 0, a.size(0)));
  u.copy_(both.slice(0, a.size(0)));
}

/// `a` is not wide.
void svd(const at::Tensor& a, const at::Tensor& u, const at::Tensor& values, const at::Tensor& v) {
  const int64_t order = a.size(2);
  if (a.size(1) == order) {
    square_svd(a, u, values, v);
  } else if (a.size(1) <= largest_jacobi_order(a.scalar_type())) {
    jacobi_svd(a, u, values, v);
  } else if (const Reflectors q = qr_of(a); u.defined()) {
    set_identity(u);
    square_svd(q.triangle(), u.slice(1, 0, order).slice(2, 0, order), values, v);
    q.apply(u);
  } else {
    square_svd(q.triangle(), u, values, v);
  }
}

at::Tensor adjoint_if(bool condition, const at::Tensor& tensor) {
  return condition ? tensor.mH() : tensor;
}

}  // namespace

void _linalg_svd_U(const at::Tensor& A, bool full_matrices, bool compute_uv,
                   std::optional<std::string_view> driver, const at::Tensor& U, const at::Tensor& S,
                   const at::Tensor& Vh) {
  const bool on_device = !driver && suits_device(A);
  if (on_device && A.numel() > 0) {
    const bool wide = A.size(-2) < A.size(-1);
    const at::Tensor u = compute_uv ? as_batch(U) : at::Tensor();
    const at::Tensor v = compute_uv ? as_batch(Vh).mH() : at::Tensor();
    svd(adjoint_if(wide, as_batch_like(A, A)), wide ? v : u, as_batch(S, 1), wide ? u : v);
  } else if (on_device && compute_uv) {
    set_identity(U);
    set_identity(Vh);
  }
  if (!on_device || !is_all_finite(S)) {
    call_on_cpu("aten::_linalg_svd", "U", A, full_matrices, compute_uv, driver, U, S, Vh);
  }
}

void _linalg_eigh_eigenvalues(const at::Tensor& A, std::string_view UPLO, bool compute_v,
                              const at::Tensor& eigenvalues, const at::Tensor& eigenvectors) {
  const bool on_device = suits_device(A);
  if (on_device && A.numel() > 0) {
    eigh(adjoint_if(UPLO == "U" || UPLO == "u", as_batch_like(A, A)), as_batch(eigenvalues, 1),
         compute_v ? as_batch(eigenvectors) : at::Tensor());
  }
  if (!on_device || !is_all_finite(eigenvalues)) {
    call_on_cpu("aten::_linalg_eigh", "eigenvalues", A, UPLO, compute_v, eigenvalues, eigenvectors);
  }
}

}  // namespace torch_vk::ops
