// LU with partial pivoting. PyTorch builds inv, solve, det and slogdet on it.

#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/TransposeType.h>

#include "backend/allocator.h"
#include "engines/elementwise/elementwise.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

using at::native::TransposeType;

constexpr FaultKind kBadPivot{FaultKind::Raises::RuntimeError,
                              "pivots must be between 1 and {limit}, as lu_factor gives them, but "
                              "got {value}"};

/// `first_pivot` is the pivot that names the first row of `a`.
void swap_rows(const at::Tensor& a, const at::Tensor& pivots, int64_t first_pivot,
               bool backwards = false) {
  Launch("ops/linalg/swap_rows.comp", a.scalar_type())
      .define("BACKWARDS", static_cast<int64_t>(backwards))
      .output("a", a)
      .input("pivots", pivots)
      .index("first_pivot", first_pivot)
      .divisors("columns", a.size(2))
      .may_fault(kBadPivot)
      .run(a.size(0) * a.size(2));
}

void factor_panel(const at::Tensor& a, const at::Tensor& pivots, const at::Tensor& info,
                  int64_t offset) {
  Launch launch("ops/linalg/lu_panel.comp", a.scalar_type());
  launch.output("pivots", pivots, Describe::Strides)
      .output("info", info, Describe::Strides)
      .index("offset", offset);
  run_on_panels(launch, a);
}

void factor_tall_column(const at::Tensor& a, const at::Tensor& pivots, const at::Tensor& info,
                        int64_t offset) {
  const at::Tensor sizes = allocate_tensor(a.sizes(), c10::toRealValueType(a.scalar_type()));
  elementwise(iterate({sizes}, {a}), a.scalar_type(), {"pivot_size", kLinalgFormulas});
  const at::Tensor chosen = sizes.argmax(1);
  swap_rows(a, chosen, 0);
  const Blocks blocks(a, 1);
  factor_panel(blocks.top_left, pivots, info, offset);
  pivots.add_(chosen);
  elementwise(iterate({blocks.bottom_left}, {blocks.bottom_left, blocks.top_left}), a.scalar_type(),
              {"over_pivot", kLinalgFormulas});
}

/// `a` starts at row and column `offset` of the matrix that pivots and info speak of.
void factor(const at::Tensor& a, const at::Tensor& pivots, const at::Tensor& info, int64_t offset) {
  const int64_t rows = a.size(1);
  const int64_t columns = a.size(2);
  const int64_t width = panel_width(rows);
  if (columns <= std::min(rows, width)) {
    (width > 1 ? factor_panel : factor_tall_column)(a, pivots, info, offset);
    return;
  }
  const int64_t cut = columns > rows ? rows : halfway(columns, width);
  const Blocks blocks(a, cut);
  const at::Tensor first_pivots = pivots.slice(1, 0, cut);
  factor(a.slice(2, 0, cut), first_pivots, info, offset);
  swap_rows(a.slice(2, cut), first_pivots, offset + 1);
  Triangle{.matrix = blocks.top_left, .unit_diagonal = true}.solve(blocks.top_right);
  if (cut < rows) {
    subtract_product(blocks.bottom_right, blocks.bottom_left, blocks.top_right);
    factor(blocks.bottom_right, pivots.slice(1, cut), info, offset + cut);
    swap_rows(blocks.bottom_left, pivots.slice(1, cut), offset + cut + 1);
  }
}

void lu_factor(const at::Tensor& a, const at::Tensor& pivots, const at::Tensor& info, bool pivot) {
  check_has_lapack("lu", a.scalar_type());
  if (a.numel() == 0) {
    info.zero_();
    return;
  }
  TORCH_CHECK(pivot, "linalg.lu_factor: LU without pivoting is not implemented on vk");
  factor(as_batch(a), as_batch(pivots, 1), as_batch(info, 0), 0);
}

void lu_solve(const at::Tensor& lu, const at::Tensor& pivots, const at::Tensor& b,
              TransposeType transpose) {
  check_has_lapack("lu_solve", lu.scalar_type());
  const at::Tensor x = as_batch(b);
  const at::Tensor swaps = as_batch_like(pivots, b, 1);
  const at::Tensor stored = as_batch_like(lu, b);
  const at::Tensor factors = transpose == TransposeType::ConjTranspose ? stored.conj() : stored;
  const Triangle lower{.matrix = factors, .unit_diagonal = true};
  const Triangle upper{.matrix = factors, .upper = true};
  if (transpose == TransposeType::NoTranspose) {
    swap_rows(x, swaps, 1);
    lower.solve(x);
    upper.solve(x);
  } else {
    upper.transposed().solve(x);
    lower.transposed().solve(x);
    swap_rows(x, swaps, 1, /*backwards=*/true);
  }
}

/// The iterator's output holds the identity permutation.
void unpack_pivots(at::TensorIterator& iter, int64_t count, int64_t /*rows*/) {
  const at::Tensor permutation = iter.tensor(0).unsqueeze(-1);
  const at::Tensor swaps = as_batch_like(iter.tensor(1), permutation, 1).narrow(1, 0, count);
  swap_rows(as_batch(permutation), swaps, 1);
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(lu_factor_stub, &torch_vk::ops::lu_factor)
REGISTER_PRIVATEUSE1_DISPATCH(lu_solve_stub, &torch_vk::ops::lu_solve)
REGISTER_PRIVATEUSE1_DISPATCH(unpack_pivots_stub, &torch_vk::ops::unpack_pivots)

}  // namespace at::native
