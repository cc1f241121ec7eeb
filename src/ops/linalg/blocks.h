#pragma once

// The factorisations halve a batch of matrices, [batch, row, column], until a panel of columns fits
// one kernel's registers. Nearly all arithmetic falls to the GEMM engine, and no launch grows long.

#include <ATen/core/Tensor.h>

#include <bit>

#include "engines/reduce/team.h"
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

at::Tensor allocate_column_major(at::IntArrayRef sizes, at::ScalarType dtype);

/// From `first` up to `end`, or to the last.
View rows_of(const View& matrices, int64_t first, std::optional<int64_t> end = {});
View columns_of(const View& matrices, int64_t first, std::optional<int64_t> end = {});
View conjugate_of(View matrices);
View adjoint_of(const View& matrices);

struct Blocks {
  /// Cuts before that row and column.
  Blocks(const View& matrices, int64_t cut);

  View top_left, top_right, bottom_left, bottom_right;
};

/// A multiple of `leaf` near the middle of a larger size.
constexpr int64_t halfway(int64_t size, int64_t leaf) { return ceil_div(size, 2 * leaf) * leaf; }

constexpr int64_t next_power_of_two(int64_t size) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
}

/// How many values take as many registers as `words` floats.
int64_t values_in(int64_t words, at::ScalarType dtype);

/// The side of a kernel's arrays for `size`. Smaller ones would not repay their compilation.
constexpr int64_t array_side(int64_t size, int64_t largest) {
  return std::min(std::max<int64_t>(4, next_power_of_two(size)), largest);
}

/// `count` teams with at least `size` members, or a whole workgroup.
Teams teams_of(int64_t count, int64_t size, int64_t workgroup_size = kWorkgroupSize);
void run_teams(Launch& launch, const Teams& teams, int64_t terms);

at::Tensor product_of(const View& left, const View& right);
/// The target may interleave with the operands, but must share no element with them.
void subtract_product(const View& target, const View& left, const View& right);

/// Swaps row `first_row` + i with the row that pivot i names. `base` is the pivot of row 0.
void swap_rows(const View& a, const View& pivots, int64_t first_row = 0, int64_t base = 1,
               bool backwards = false);

void set_identity(const at::Tensor& matrices);

/// A power of two near the largest magnitude along `dims`, which are kept. It is finite if they
/// are.
at::Tensor scale_of(const at::Tensor& tensor, at::IntArrayRef dims);
/// Waits for the device.
bool is_all_finite(const at::Tensor& tensor);

/// One triangle of square matrices. The other is never read.
struct Triangle {
  View matrix;
  bool upper = false;
  bool unit_diagonal = false;

  Triangle transposed() const { return {matrix.transpose(1, 2), !upper, unit_diagonal}; }
  Triangle adjoint() const { return {adjoint_of(matrix), !upper, unit_diagonal}; }

  /// Replaces b by the x for which triangle @ x is b.
  void solve(const View& b) const;
  at::Tensor inverse() const;
};

}  // namespace torch_vk::ops
