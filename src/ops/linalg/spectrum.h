#pragma once

// The parts of eigh and the SVD. A small matrix takes Jacobi's method, in one launch. A larger one
// is reflected into a real tridiagonal matrix, whose eigenproblem is solved by divide and conquer,
// or by bisection if only values are wanted. A matrix that is not finite gets values that are not.

#include "ops/linalg/qr.h"

namespace torch_vk::ops {

/// The most rows that Jacobi's method takes.
int64_t largest_jacobi_order(at::ScalarType dtype);
/// Reads the lower triangle. Vectors may be undefined, here and below.
void jacobi_eigh(const View& a, const View& values, const View& vectors);
/// `a` must not be wide. `u` has as many columns, or is square.
void jacobi_svd(const View& a, const View& u, const View& values, const View& v);

/// The form of square matrices that were divided by their `scale`.
struct Condensed {
  at::Tensor bands;  ///< [diagonal or off-diagonal, batch, order], real
  at::Tensor scale;  ///< [batch, 1]
  Reflectors reflectors;
};

/// Q^H A Q of the Hermitian matrices with that lower triangle.
Condensed tridiagonalize(const at::Tensor& lower);
/// For the bidiagonal B = Q^H A P, Golub and Kahan's tridiagonal matrix of twice the order. Its
/// eigenvalues are B's singular values and their negatives, and its eigenvectors interleave B's
/// right and left singular vectors. The reflectors are a batch for P and then one for Q.
Condensed bidiagonalize(const at::Tensor& matrices);

/// The `count` highest eigenvalues, [batch, count], rising and multiplied by the scale again.
at::Tensor bisect(const Condensed& tridiagonal, int64_t count);

struct Eigenpairs {
  at::Tensor values;
  at::Tensor vectors;  ///< [batch, row, count]
};

/// The same with their vectors.
Eigenpairs divide_and_conquer(const Condensed& tridiagonal, int64_t count);

}  // namespace torch_vk::ops
