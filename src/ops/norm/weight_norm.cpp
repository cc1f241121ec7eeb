// Slices scaled to a given norm, or to one that is at most a limit.

#include <ATen/native/Normalization.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/reduce/reduce.h"
#include "generated/norm.h"
#include "kernel/dtypes.h"
#include "ops/norm/formulas.h"

namespace torch_vk::ops {
namespace {

/// The shape in which a value for each slice along `dim` broadcasts against `v`.
View::Extents slice_shape(const at::Tensor& v, const at::Tensor& g, int64_t dim) {
  TORCH_CHECK(v.dim() > 0 && (dim == 0 || dim == v.dim() - 1),
              "fused kernels can only be applied for first or last dim");
  TORCH_CHECK(g.numel() == v.size(dim), "expected g to have ", v.size(dim), " elements, but got ",
              g.sizes());
  check_dtype(g, v.scalar_type());
  View::Extents shape(v.dim(), 1);
  shape[dim] = v.size(dim);
  return shape;
}

/// A sum over each slice of the inputs.
at::Tensor sum_slices(std::initializer_list<at::Tensor> inputs, at::IntArrayRef shape,
                      const Reduction& reduction) {
  const at::Tensor& first = *inputs.begin();
  at::Tensor sums = allocate_tensor(shape, widened(first.scalar_type()));
  if (first.numel() == 0) {
    return sums.zero_();
  }
  reduce(iterate_reduction({sums}, inputs), sums.scalar_type(), reduction);
  return sums;
}

}  // namespace

std::tuple<at::Tensor, at::Tensor> _weight_norm_interface(const at::Tensor& v, const at::Tensor& g,
                                                          int64_t dim) {
  const View::Extents shape = slice_shape(v, g, dim);
  const at::Tensor norms = sum_slices({v}, shape, {Reducer::Squares, {}, "root_of(total)"});
  const at::Tensor w = allocate_tensor(v.sizes(), v.scalar_type());
  elementwise(iterate({w}, {v, g.reshape(shape), norms}), norms.scalar_type(),
              norm_formula("weight_norm"));
  return {w, norms.view(g.sizes())};
}

std::tuple<at::Tensor, at::Tensor> _weight_norm_interface_backward(const at::Tensor& grad_w,
                                                                   const at::Tensor& saved_v,
                                                                   const at::Tensor& saved_g,
                                                                   const at::Tensor& saved_norms,
                                                                   int64_t dim) {
  const View::Extents shape = slice_shape(saved_v, saved_g, dim);
  check_shape("grad_w", grad_w, saved_v.sizes());
  check_dtype(grad_w, saved_v.scalar_type());
  const at::Tensor norms = saved_norms.reshape(shape);
  const at::Tensor dots = sum_slices({grad_w, saved_v}, shape, {Reducer::Sum, "op_mul"});
  const at::Tensor grad_v = allocate_tensor(saved_v.sizes(), saved_v.scalar_type());
  const at::Tensor grad_g = allocate_tensor(saved_g.sizes(), saved_g.scalar_type());
  elementwise(iterate({grad_g.view(shape)}, {dots, norms}), dots.scalar_type(), "op_div");
  elementwise(iterate({grad_v}, {grad_w, saved_v, saved_g.reshape(shape), dots, norms}),
              dots.scalar_type(), norm_formula("weight_norm_backward"));
  return {grad_v, grad_g};
}

}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(renorm_scale_factor_stub, [](auto& iter, double maxnorm) {
  torch_vk::elementwise(iter, torch_vk::ops::norm_formula("renorm_factor"), {maxnorm, 1e-7});
})

}  // namespace at::native
