// LU with partial pivoting. PyTorch builds inv, solve, det and slogdet on it.

#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/TransposeType.h>

#include "backend/allocator.h"
#include "engines/elementwise/elementwise.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

using at::native::TransposeType;

/// The rows of a panel that each thread holds.
int64_t rows_per_thread(int64_t rows) { return next_power_of_two(ceil_div(rows, kWorkgroupSize)); }

/// Below 2, a workgroup's registers do not hold a panel worth having.
int64_t lu_panel_width(const View& a) {
  return std::min(tuning().panel_width,
                  values_in(tuning().panel_registers, a.dtype) / rows_per_thread(a.sizes[1]));
}

/// Each part `a` starts at row and column `offset` of the whole, and reaches to its last row.
struct Elimination {
  at::Tensor whole;
  at::Tensor pivots;
  View info;

  void factor(const View& a, int64_t offset) const {
    const int64_t rows = a.sizes[1];
    const int64_t columns = a.sizes[2];
    const int64_t width = std::max<int64_t>(1, lu_panel_width(a));
    if (columns > std::min(rows, width)) {
      const int64_t cut = columns > rows ? rows : halfway(columns, width);
      const Blocks blocks(a, cut);
      factor(columns_of(a, 0, cut), offset);
      Triangle{.matrix = blocks.top_left, .unit_diagonal = true}.solve(blocks.top_right);
      if (cut < rows) {
        subtract_product(blocks.bottom_right, blocks.bottom_left, blocks.top_right);
        factor(blocks.bottom_right, offset + cut);
      }
    } else if (width > 1) {
      eliminate_panel(a, offset);
      swap_rows(whole, View(pivots).narrow(1, offset, columns), offset);
    } else {
      factor_tall_column(offset);
    }
  }

  void eliminate_panel(const View& a, int64_t offset) const {
    const int64_t width = array_side(a.sizes[2], lu_panel_width(a));
    Launch launch("ops/linalg/lu_panel.comp", a.dtype);
    launch.define("WIDTH", width)
        .define("ROWS", rows_per_thread(a.sizes[1]))
        .output("a", a)
        .output("pivots", pivots, Describe::Strides)
        .output("info", info, Describe::Strides)
        .index("offset", offset);
    run_teams(launch, teams_of(a.sizes[0], std::max<int64_t>({a.sizes[1], width, 4})),
              a.numel() * width);
  }

  void factor_tall_column(int64_t offset) const {
    const at::Tensor column = whole.slice(1, offset).narrow(2, offset, 1);
    const at::ScalarType dtype = column.scalar_type();
    const at::Tensor sizes = allocate_tensor(column.sizes(), c10::toRealValueType(dtype));
    elementwise(iterate({sizes}, {column}), dtype, {"pivot_size", kLinalgFormulas});
    const at::Tensor chosen = sizes.argmax(1);
    swap_rows(whole, chosen, offset, -offset);
    const at::Tensor head = column.slice(1, 0, 1);
    const at::Tensor rest = column.slice(1, 1);
    eliminate_panel(head, offset);
    pivots.narrow(1, offset, 1).add_(chosen);
    elementwise(iterate({rest}, {rest, head}), dtype, {"over_pivot", kLinalgFormulas});
  }
};

void lu_factor(const at::Tensor& a, const at::Tensor& pivots, const at::Tensor& info, bool pivot) {
  check_has_lapack("lu", a.scalar_type());
  if (a.numel() == 0) {
    info.zero_();
    return;
  }
  TORCH_CHECK(pivot, "linalg.lu_factor: LU without pivoting is not implemented on vk");
  const Elimination elimination{as_batch(a), as_batch(pivots, 1), as_batch(info, 0)};
  elimination.factor(elimination.whole, 0);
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
    swap_rows(x, swaps);
    lower.solve(x);
    upper.solve(x);
  } else {
    upper.transposed().solve(x);
    lower.transposed().solve(x);
    swap_rows(x, swaps, 0, 1, /*backwards=*/true);
  }
}

/// The iterator's output holds the identity permutation.
void unpack_pivots(at::TensorIterator& iter, int64_t count, int64_t /*rows*/) {
  const at::Tensor permutation = iter.tensor(0).unsqueeze(-1);
  const at::Tensor swaps = as_batch_like(iter.tensor(1), permutation, 1).narrow(1, 0, count);
  swap_rows(as_batch(permutation), swaps);
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(lu_factor_stub, &torch_vk::ops::lu_factor)
REGISTER_PRIVATEUSE1_DISPATCH(lu_solve_stub, &torch_vk::ops::lu_solve)
REGISTER_PRIVATEUSE1_DISPATCH(unpack_pivots_stub, &torch_vk::ops::unpack_pivots)

}  // namespace at::native
