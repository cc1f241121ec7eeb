// Distances between all pairs of rows, as reductions over broadcast operands. PyTorch 2.11's front
// ends refuse add-on devices, so the checks are here too.

#include "generated/distance.h"

#include <ATen/ExpandUtils.h>

#include <cmath>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/reduce/reduce.h"

namespace torch_vk::ops {
namespace {

constexpr Literal kTerms = "ops/distance/terms.glsl";

Reduction norm_of(double p) {
  if (p == 0) {
    return {Reducer::Sum, Function("differs", kTerms)};
  }
  if (p == 1) {
    return {Reducer::Sum, Function("gap", kTerms)};
  }
  if (p == 2) {
    return {Reducer::Squares, "op_sub", "root_of(total)"};
  }
  if (std::isinf(p)) {
    return {Reducer::Max, Function("gap", kTerms)};
  }
  return {Reducer::Sum, Function("power_of_gap", kTerms), "math_pow(total, 1 / args.p)"};
}

Literal slope_of(double p) {
  if (p == 1) {
    return "slope_for_1";
  }
  if (p == 2) {
    return "slope_for_2";
  }
  if (std::isinf(p)) {
    return "slope_for_infinity";
  }
  return "slope_for_p";
}

/// [batch..., rows of x1, rows of x2]
View::Extents pairs_shape(const at::Tensor& x1, const at::Tensor& x2, double p) {
  TORCH_CHECK(x1.dim() >= 2 && x2.dim() >= 2, "cdist only supports at least 2D tensors, but got ",
              x1.sizes(), " and ", x2.sizes());
  TORCH_CHECK(x1.size(-1) == x2.size(-1),
              "X1 and X2 must have the same number of columns. X1: ", x1.size(-1),
              " X2: ", x2.size(-1));
  TORCH_CHECK(p >= 0, "cdist only supports non-negative p values");
  check_dtype(x2, x1.scalar_type());
  View::Extents shape(at::infer_size_dimvector(x1.sizes().slice(0, x1.dim() - 2),
                                               x2.sizes().slice(0, x2.dim() - 2)));
  shape.append({x1.size(-2), x2.size(-2)});
  return shape;
}

void move_pairs(const at::Tensor& square, const at::Tensor& list, bool expands) {
  Launch launch("ops/distance/condense.comp", square.scalar_type());
  if (expands) {
    launch.output("square", square).input("list", list, Describe::Strides);
  } else {
    launch.input("square", square).output("list", list, Describe::Strides);
  }
  launch.define("EXPANDS", static_cast<int64_t>(expands)).run_over(square);
}

int64_t count_pairs(const at::Tensor& self) {
  TORCH_CHECK(self.dim() == 2, "pdist only supports 2D tensors, got: ", self.dim(), "D");
  return self.size(0) * (self.size(0) - 1) / 2;
}

at::Tensor expand_pairs(const char* name, const at::Tensor& list, const at::Tensor& self) {
  check_shape(name, list, count_pairs(self));
  at::Tensor square = allocate_tensor({self.size(0), self.size(0)}, list.scalar_type());
  move_pairs(square, list, /*expands=*/true);
  return square;
}

}  // namespace

at::Tensor _cdist_forward(const at::Tensor& x1, const at::Tensor& x2, double p,
                          std::optional<int64_t> compute_mode) {
  const int64_t mode = compute_mode.value_or(0);
  TORCH_CHECK(mode >= 0 && mode <= 2, "possible modes: 0, 1, 2, but was: ", mode);
  at::Tensor result = allocate_tensor(pairs_shape(x1, x2, p), x1.scalar_type());
  if (result.numel() == 0 || x1.size(-1) == 0) {
    return result.zero_();
  }
  reduce(iterate_reduction({result.unsqueeze(-1)}, {x1.unsqueeze(-2), x2.unsqueeze(-3)}),
         x1.scalar_type(), norm_of(p), {{"p", p}});
  return result;
}

at::Tensor _cdist_backward(const at::Tensor& grad, const at::Tensor& x1, const at::Tensor& x2,
                           double p, const at::Tensor& cdist) {
  View::Extents shape = pairs_shape(x1, x2, p);
  for (const at::Tensor& pairs : {grad, cdist}) {
    check_shape("grad and cdist", pairs, shape);
    check_dtype(pairs, x1.scalar_type());
  }
  if (grad.numel() == 0 || x1.size(-1) == 0) {
    return allocate_tensor(x1.sizes(), x1.scalar_type()).zero_();
  }
  shape.back() = x1.size(-1);
  at::Tensor result = allocate_tensor(shape, x1.scalar_type());
  if (p == 0) {
    return result.zero_();
  }
  // The slope by x1 is minus that by x2, whose strides come first to choose the order of reading.
  reduce(iterate_reduction({result.unsqueeze(-2)}, {x2.unsqueeze(-3), x1.unsqueeze(-2),
                                                    grad.unsqueeze(-1), cdist.unsqueeze(-1)}),
         x1.scalar_type(), {Reducer::Sum, Function(slope_of(p), kTerms), "0 - total"}, {{"p", p}});
  return result;
}

at::Tensor _pdist_forward(const at::Tensor& self, double p) {
  at::Tensor list = allocate_tensor(count_pairs(self), self.scalar_type());
  move_pairs(ops::_cdist_forward(self, self, p, std::nullopt), list, /*expands=*/false);
  return list;
}

at::Tensor _pdist_backward(const at::Tensor& grad, const at::Tensor& self, double p,
                           const at::Tensor& pdist) {
  return ops::_cdist_backward(expand_pairs("grad", grad, self), self, self, p,
                              expand_pairs("pdist", pdist, self));
}

}  // namespace torch_vk::ops
