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

void substitute(const Triangle& triangle, const at::Tensor& b) {
  // Read backwards, an upper triangle is a lower one.
  const View a = triangle.matrix;
  Launch("ops/linalg/substitute.comp", b.scalar_type())
      .define("LEAF_ORDER", tuning().linalg_leaf_order)
      .define("UNIT_DIAGONAL", static_cast<int64_t>(triangle.unit_diagonal))
      .input("a", triangle.upper ? reversed(reversed(a, 1), 2) : a, Describe::Strides)
      .output("b", triangle.upper ? reversed(b, 1) : View(b))
      .divisors("columns", b.size(2))
      .run(b.size(0) * b.size(2));
}

void solve_in_place(const at::Tensor& a, const at::Tensor& b, bool left, bool upper,
                    TransposeType transpose, bool unit_diagonal) {
  check_has_lapack("triangular_solve", a.scalar_type());
  check_dtype(b, a.scalar_type());
  Triangle triangle{as_batch_like(a, b), upper, unit_diagonal};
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

void Triangle::solve(const at::Tensor& b) const {
  if (b.numel() == 0) {
    return;
  }
  if (b.size(1) <= tuning().linalg_leaf_order) {
    substitute(*this, b);
    return;
  }
  const int64_t cut = halfway(b.size(1), tuning().linalg_leaf_order);
  const Blocks blocks(matrix, cut);
  const Triangle first{blocks.top_left, upper, unit_diagonal};
  const Triangle second{blocks.bottom_right, upper, unit_diagonal};
  const at::Tensor top = b.slice(1, 0, cut);
  const at::Tensor bottom = b.slice(1, cut);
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
