#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/LinearAlgebraUtils.h>

#include "backend/argument_checks.h"
#include "generated/linalg.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

using at::native::TransposeType;

View reversed(const View& view, int64_t dim) {
  View result = view.narrow(dim, view.sizes[dim] - 1, view.sizes[dim]);
  result.strides[dim] = -view.strides[dim];
  return result;
}

/// Whether a thread for each unknown would leave the device idle. Then only latency counts.
bool has_few_unknowns(const View& b) {
  return b.numel() <= tuning().substitution_threads_per_unit * tuning().compute_units;
}

void substitute(const Triangle& triangle, const View& b) {
  const int64_t members = array_side(b.sizes[1], kWorkgroupSize);

  const int64_t columns =
      !has_few_unknowns(b) && b.sizes[2] > 1
          ? array_side(b.sizes[2], values_in(tuning().substitution_columns, b.dtype))
          : 1;
  const int64_t groups = ceil_div(b.sizes[2], columns);
  // Read backwards, an upper triangle is a lower one.
  const View& a = triangle.matrix;
  Launch launch("ops/linalg/substitute.comp", b.dtype);
  launch.define("COLUMNS", columns)
      .input("a", triangle.upper ? reversed(reversed(a, 1), 2) : a, Describe::Strides)
      .output("b", triangle.upper ? reversed(b, 1) : b)
      .index("unit_diagonal", static_cast<int64_t>(triangle.unit_diagonal))
      .divisors("groups", groups);
  run_teams(launch, teams_of(b.sizes[0] * groups, members, std::max(members, kWorkgroupSize / 2)),
            b.numel() * b.sizes[1]);
}

void solve_in_place(const at::Tensor& a, const at::Tensor& b, bool left, bool upper,
                    TransposeType transpose, bool unit_diagonal) {
  check_has_lapack("triangular_solve", a.scalar_type());
  check_dtype(b, a.scalar_type());
  const at::Tensor stored = as_batch_like(a, b);
  Triangle triangle{stored, upper, unit_diagonal};
  if (transpose == TransposeType::ConjTranspose) {
    triangle = triangle.adjoint();
  } else if (transpose == TransposeType::Transpose) {
    triangle = triangle.transposed();
  }
  if (left) {
    triangle.solve(as_batch(b));
  } else {
    triangle.transposed().solve(as_batch(b).mT());
  }
}

}  // namespace

void Triangle::solve(const View& b) const {
  if (b.numel() == 0) {
    return;
  }
  const int64_t leaf =
      std::min(kWorkgroupSize, tuning().substitution_order * (has_few_unknowns(b) ? 2 : 1));
  if (b.sizes[1] <= leaf) {
    substitute(*this, b);
    return;
  }
  const int64_t cut = halfway(b.sizes[1], leaf);
  const Blocks blocks(matrix, cut);
  const Triangle first{blocks.top_left, upper, unit_diagonal};
  const Triangle second{blocks.bottom_right, upper, unit_diagonal};
  const View top = rows_of(b, 0, cut);
  const View bottom = rows_of(b, cut);
  if (upper) {
    second.solve(bottom);
    subtract_product(top, blocks.top_right, bottom);
    first.solve(top);
  } else {
    first.solve(top);
    subtract_product(bottom, blocks.bottom_left, top);
    second.solve(bottom);
  }
}

at::Tensor Triangle::inverse() const {
  at::Tensor result = allocate_column_major(matrix.sizes, matrix.dtype);
  set_identity(result);
  solve(result);
  return result;
}

// PyTorch's stub takes BLAS's column-major flags, so these operators do their own checks.
at::Tensor linalg_solve_triangular(const at::Tensor& self, const at::Tensor& B, bool upper,
                                   bool left, bool unitriangular) {
  at::native::checkInputsSolver(self, B, left, "linalg.solve_triangular");
  const auto shape = std::get<0>(at::native::_linalg_broadcast_batch_dims(B, self));
  at::Tensor result = at::native::cloneBatchedColumnMajor(B.to(self.scalar_type()).expand(shape));
  solve_in_place(self, result, left, upper, TransposeType::NoTranspose, unitriangular);
  return result;
}

at::Tensor& linalg_solve_triangular_out(const at::Tensor& self, const at::Tensor& B, bool upper,
                                        bool left, bool unitriangular, at::Tensor& out) {
  return copy_result(ops::linalg_solve_triangular(self, B, upper, left, unitriangular), out);
}

}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(triangular_solve_stub, &torch_vk::ops::solve_in_place)

}  // namespace at::native
