// Symmetric indefinite matrices, with LAPACK's pivots. Only the device knows whether a step takes
// one column or two, so there are as many steps as columns, and the last ones may find nothing to
// do.

#include <ATen/native/BatchLinearAlgebra.h>

#include <utility>

#include "backend/allocator.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

void ldl_factor(const at::Tensor& factors, const at::Tensor& pivots, const at::Tensor& info,
                bool upper, bool hermitian) {
  check_has_lapack("ldl_factor", factors.scalar_type());
  TORCH_INTERNAL_ASSERT(!upper);
  const View a = as_batch(factors);
  const View swaps = as_batch(pivots, 1);
  const View infos = as_batch(info, 0).zero_();
  const int64_t order = a.sizes[1];
  const auto conjugates = static_cast<int64_t>(hermitian && factors.is_complex());
  const at::Tensor columns = allocate_tensor({a.sizes[0], 3, order}, a.dtype);
  at::Tensor last = info.new_zeros({a.sizes[0], 3});
  at::Tensor next = allocate_tensor(last.sizes(), last.scalar_type());
  for (int64_t step = 0; step < order; ++step) {
    Launch choose("ops/linalg/ldl_pivot.comp", a.dtype);
    choose.define("HERMITIAN", conjugates)
        .input("a", a)
        .input("last", last, Describe::Strides)
        .output("next", next, Describe::Strides)
        .output("columns", columns, Describe::Strides)
        .output("pivots", swaps, Describe::Strides)
        .output("info", infos, Describe::Strides);
    run_teams(choose, teams_of(a.sizes[0], order - step), a.sizes[0] * order);
    Launch("ops/linalg/ldl_update.comp", a.dtype)
        .define("HERMITIAN", conjugates)
        .output("a", a, Describe::Strides)
        .input("next", next, Describe::Strides)
        .input("columns", columns, Describe::Strides)
        .index("offset", step)
        .run_over(Blocks(a, step).bottom_right.transpose(1, 2));
    std::swap(last, next);
  }
}

void ldl_solve(const at::Tensor& stored, const at::Tensor& pivots, const at::Tensor& result,
               bool upper, bool hermitian) {
  check_has_lapack("ldl_solve", stored.scalar_type());
  TORCH_INTERNAL_ASSERT(!upper);
  const at::Tensor b = as_batch(result);
  const at::Tensor factors = as_batch_like(stored, result);
  const at::Tensor lower = factors.clone(at::MemoryFormat::Contiguous);
  const at::Tensor swaps = allocate_tensor(factors.sizes().slice(0, 2), at::kLong);
  const at::Tensor partners = allocate_tensor(swaps.sizes(), at::kInt);
  Launch("ops/linalg/ldl_unpack.comp", b.scalar_type())
      .output("lower", lower)
      .input("pivots", as_batch_like(pivots, result, 1), Describe::Strides)
      .result("swaps", swaps, Describe::Strides)
      .result("partners", partners, Describe::Strides)
      .divisors("order", factors.size(1))
      .run(swaps.numel());

  const Triangle triangle{.matrix = lower, .unit_diagonal = true};
  const at::Tensor forward = allocate_column_major(b.sizes(), b.scalar_type()).copy_(b);
  swap_rows(forward, swaps);
  triangle.solve(forward);
  Launch("ops/linalg/ldl_divide.comp", b.scalar_type())
      .define("HERMITIAN", static_cast<int64_t>(hermitian && b.is_complex()))
      .input("factors", factors, Describe::Strides)
      .input("partners", partners, Describe::Strides)
      .input("b", forward, Describe::Strides)
      .result("x", b, Describe::Strides)
      .run_over(b.mT());
  (hermitian ? triangle.adjoint() : triangle.transposed()).solve(b);
  swap_rows(b, swaps, 0, 1, /*backwards=*/true);
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(ldl_factor_stub, &torch_vk::ops::ldl_factor)
REGISTER_PRIVATEUSE1_DISPATCH(ldl_solve_stub, &torch_vk::ops::ldl_solve)

}  // namespace at::native
