#include <ATen/native/ReduceAllOps.h>
#include <ATen/native/ReduceOps.h>
#include <ATen/native/TensorCompare.h>
#include <ATen/ops/amax.h>
#include <ATen/ops/amin.h>

#include "engines/reduce/reduce.h"

namespace torch_vk::ops {
namespace {

constexpr Literal kElements = "ops/reduce/elements.glsl";

void reduce_input(const at::TensorIterator& iter, const Reduction& reduction) {
  reduce(iter, iter.input_dtype(), reduction);
}

void reduce_all(const at::Tensor& result, const at::Tensor& self, Reducer reducer) {
  reduce_input(iterate_reduction({result.expand(at::DimVector(self.dim(), 1))}, {self}), {reducer});
}

void reduce_with_positions(const at::Tensor& values, const at::Tensor& positions,
                           const at::Tensor& self, int64_t dim, bool keepdim, Reducer reducer) {
  const auto kept = [&](const at::Tensor& out) { return keepdim ? out : out.unsqueeze(dim); };
  reduce_input(iterate_reduction({kept(values), kept(positions)}, {self}), {reducer});
}

Reduction norm_of_order(double order) {
  if (order == 0) {
    return {Reducer::Sum, "op_is_nonzero"};
  }
  if (order == 1) {
    return {Reducer::Sum, "op_abs"};
  }
  if (order == 2) {
    return {Reducer::Squares, {}, "root_of(total)"};
  }
  if (std::isinf(order)) {
    return {order > 0 ? Reducer::Max : Reducer::Min, "op_abs"};
  }
  return {Reducer::Sum, Function("power_of_size", kElements),
          "math_pow(real_part(total), 1 / real_part(args.order))"};
}

void norm(at::TensorIterator& iter, const at::Scalar& order) {
  if (iter.numel() == 0) {
    iter.output().fill_(order.toDouble() < 0 ? INFINITY : 0);
    return;
  }
  reduce(iter, iter.input_dtype(), norm_of_order(order.toDouble()), {{"order", order}});
}

void extremes(const at::Tensor& self, at::IntArrayRef dims, bool keepdim, at::Tensor& least,
              at::Tensor& greatest) {
  at::amin_out(least, self, dims, keepdim);
  at::amax_out(greatest, self, dims, keepdim);
}

/// A float counts with the bits of its float64 value.
void hash(at::TensorIterator& iter) {
  const at::Tensor& input = iter.input();
  at::Tensor bits = input;
  Reduction reduction{Reducer::Xor};
  if (input.scalar_type() == at::kDouble) {
    bits = input.view(at::kLong);
  } else if (input.is_floating_point()) {
    bits = input.to(at::kFloat).view(at::kInt);
    reduction.element = Function("double_bits_of", "ops/reduce/hash.glsl");
  }
  reduce(iterate_reduction({iter.output()}, {bits}), at::kLong, reduction);
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk;
using namespace torch_vk::ops;

#define TORCH_VK_REDUCTION(stub, ...) \
  REGISTER_PRIVATEUSE1_DISPATCH(stub, \
                                [](TensorIterator& iter) { reduce_input(iter, {__VA_ARGS__}); })

TORCH_VK_REDUCTION(sum_stub, Reducer::Sum)
TORCH_VK_REDUCTION(nansum_stub, Reducer::Sum, Function("zero_if_nan", kElements))
TORCH_VK_REDUCTION(mean_stub, Reducer::Sum, {}, "total / count")
TORCH_VK_REDUCTION(prod_stub, Reducer::Product)
TORCH_VK_REDUCTION(and_stub, Reducer::Min, "op_is_nonzero")
TORCH_VK_REDUCTION(or_stub, Reducer::Max, "op_is_nonzero")
TORCH_VK_REDUCTION(max_values_stub, Reducer::Max)
TORCH_VK_REDUCTION(min_values_stub, Reducer::Min)
TORCH_VK_REDUCTION(argmax_stub, Reducer::ArgMax)
TORCH_VK_REDUCTION(argmin_stub, Reducer::ArgMin)
REGISTER_PRIVATEUSE1_DISPATCH(norm_stub, torch_vk::ops::norm)
REGISTER_PRIVATEUSE1_DISPATCH(xor_sum_stub, torch_vk::ops::hash)

REGISTER_PRIVATEUSE1_DISPATCH(aminmax_stub, [](const Tensor& self, int64_t dim, bool keepdim,
                                               Tensor& least, Tensor& greatest) {
  extremes(self, dim, keepdim, least, greatest);
})
REGISTER_PRIVATEUSE1_DISPATCH(aminmax_allreduce_stub,
                              [](const Tensor& self, Tensor& least, Tensor& greatest) {
                                extremes(self, {}, least.dim() > 0, least, greatest);
                              })

REGISTER_PRIVATEUSE1_DISPATCH(max_all_stub, [](Tensor& result, const Tensor& self) {
  reduce_all(result, self, Reducer::Max);
})
REGISTER_PRIVATEUSE1_DISPATCH(min_all_stub, [](Tensor& result, const Tensor& self) {
  reduce_all(result, self, Reducer::Min);
})
REGISTER_PRIVATEUSE1_DISPATCH(max_stub, [](const Tensor& values, const Tensor& positions,
                                           const Tensor& self, int64_t dim, bool keepdim) {
  reduce_with_positions(values, positions, self, dim, keepdim, Reducer::ArgMax);
})
REGISTER_PRIVATEUSE1_DISPATCH(min_stub, [](const Tensor& values, const Tensor& positions,
                                           const Tensor& self, int64_t dim, bool keepdim) {
  reduce_with_positions(values, positions, self, dim, keepdim, Reducer::ArgMin);
})

}  // namespace at::native
