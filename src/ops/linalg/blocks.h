#pragma once

// The factorisations halve a batch of matrices, [batch, row, column], until a block fits one small
// kernel. Nearly all arithmetic falls to the GEMM engine, and no launch grows long.

#include <ATen/core/Tensor.h>

#include "kernel/launch.h"

namespace torch_vk::ops {

inline constexpr Literal kLinalgFormulas = "ops/linalg/formulas.glsl";

/// Throws, as the CPU does, for a dtype that LAPACK lacks.
void check_has_lapack(const char* name, at::ScalarType dtype);
bool has_lapack(at::ScalarType dtype);

/// A view with one batch dimension before the last `rank`.
at::Tensor as_batch(const at::Tensor& tensor, int64_t rank = 2);
/// The same for an input, broadcast over the batch of the matrices `like`. It may be a copy.
at::Tensor as_batch_like(const at::Tensor& tensor, const at::Tensor& like, int64_t rank = 2);

struct Blocks {
  /// Cuts before that row and column.
  Blocks(const at::Tensor& matrix, int64_t cut);

  at::Tensor top_left, top_right, bottom_left, bottom_right;
};

/// A multiple of `leaf` near the middle of a larger size.
constexpr int64_t halfway(int64_t size, int64_t leaf) { return ceil_div(size, 2 * leaf) * leaf; }

/// How many columns LU and QR factor in one kernel. Where a single workgroup would take too long
/// over the rows it is 1, and the column must be handled by reductions.
constexpr int64_t panel_width(int64_t rows) { return rows <= 16384 ? 16 : 1; }

/// Runs a kernel that includes panel.glsl, with a team for each matrix of `a`.
void run_on_panels(Launch& launch, const at::Tensor& a);

at::Tensor product_of(const at::Tensor& left, const at::Tensor& right);
/// The target may interleave with the operands, but must share no element with them.
void subtract_product(const at::Tensor& target, const at::Tensor& left, const at::Tensor& right);

void set_identity(const at::Tensor& matrices);

/// A power of two near the largest magnitude along `dims`, which are kept. It is finite if they
/// are.
at::Tensor scale_of(const at::Tensor& tensor, at::IntArrayRef dims);
/// [batch, 1, column], without overflow or underflow on the way.
at::Tensor column_norms(const at::Tensor& matrices);

/// One triangle of square matrices. The other is never read.
struct Triangle {
  at::Tensor matrix;
  bool upper = false;
  bool unit_diagonal = false;

  Triangle transposed() const { return {matrix.mT(), !upper, unit_diagonal}; }
  Triangle conjugated() const { return {matrix.conj(), upper, unit_diagonal}; }
  Triangle adjoint() const { return transposed().conjugated(); }

  /// Replaces b by the x for which triangle @ x is b.
  void solve(const at::Tensor& b) const;
};

}  // namespace torch_vk::ops
