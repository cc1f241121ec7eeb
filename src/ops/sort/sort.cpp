// Sorting, and the operators that pick elements by their rank.

#include "generated/sort.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/ReduceOpsUtils.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/value_selecting_reduction_backward_native.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "backend/transforms.h"
#include "engines/sort/order.h"

namespace torch_vk::ops {
namespace {

using Outputs = std::tuple<at::Tensor&, at::Tensor&>;

void refuse_bool(const char* name, const at::Tensor& tensor) {
  TORCH_CHECK_NOT_IMPLEMENTED(tensor.scalar_type() != at::kBool, name,
                              " is not implemented for Bool");
}

at::Tensor rows_along(const at::Tensor& tensor, int64_t dim) {
  return tensor.dim() == 0 ? tensor.view({1}) : tensor.movedim(dim, -1);
}

void take_leading(const at::Tensor& self, int64_t dim, bool descending, const at::Tensor& values,
                  const at::Tensor& indices) {
  const at::Tensor rows = rows_along(values.is_alias_of(self) ? self.clone() : self, dim);
  sort_into(rows, descending, {rows_along(values, dim), rows_along(indices, dim)});
}

/// Reduces a dimension to the one element a row that `choose` returns.
template <typename Choose>
Outputs pick(const char* name, const at::Tensor& self, int64_t dim, bool keepdim,
             at::Tensor& values, at::Tensor& indices, const Choose& choose) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  at::native::zero_numel_check_dims(self, dim, name);
  check_dtype(values, self.scalar_type());
  check_dtype(indices, at::kLong);
  const Ranked chosen = choose(rows_along(self, dim));
  const auto shaped = [&](const at::Tensor& column) {
    const at::Tensor flat = column.squeeze(-1);
    return keepdim && self.dim() > 0 ? flat.unsqueeze(dim) : flat;
  };
  return {copy_result(shaped(chosen.values), values),
          copy_result(shaped(chosen.positions), indices)};
}

Ranked median_of(const at::Tensor& rows, bool skip_nan) {
  refuse_bool("median", rows);
  return element_of_rank(rows, Median{skip_nan});
}

Outputs median_along(const at::Tensor& self, int64_t dim, bool keepdim, at::Tensor& values,
                     at::Tensor& indices, bool skip_nan) {
  return pick("median()", self, dim, keepdim, values, indices,
              [=](const at::Tensor& rows) { return median_of(rows, skip_nan); });
}

at::Tensor median_of_all(const at::Tensor& self, bool skip_nan) {
  if (self.numel() == 0) {  // integers get what the host makes of NaN, as on the CPU
    const at::Tensor nan = at::scalar_tensor(std::numeric_limits<float>::quiet_NaN(), at::kFloat);
    return nan.to(self.scalar_type()).to(self.device());
  }
  return median_of(self.reshape({-1}), skip_nan).values.squeeze(0);
}

/// The last occurrence of the smallest of the most frequent values.
Ranked mode_of(const at::Tensor& rows) {
  const Ranked sorted = sort_rows(rows);
  const at::Tensor latest_start = std::get<1>(run_starts(sorted.values).cummax(-1));
  const at::Tensor repeats = at::arange(rows.size(-1), latest_start.options()).sub(latest_start);
  const at::Tensor place = repeats.argmax(-1, /*keepdim=*/true);
  return {sorted.values.gather(-1, place), sorted.positions.gather(-1, place).to(at::kLong)};
}

}  // namespace

void sort_values_stable(const at::Tensor& self, std::optional<bool> /*stable*/, int64_t dim,
                        bool descending, const at::Tensor& values, const at::Tensor& indices) {
  take_leading(self, dim, descending, values, indices);
}

void topk_values(const at::Tensor& self, int64_t /*k*/, int64_t dim, bool largest, bool /*sorted*/,
                 const at::Tensor& values, const at::Tensor& indices) {
  refuse_bool("topk", self);
  take_leading(self, dim, largest, values, indices);
}

Outputs kthvalue_values(const at::Tensor& self, int64_t k, int64_t dim, bool keepdim,
                        at::Tensor& values, at::Tensor& indices) {
  return pick("kthvalue()", self, dim, keepdim, values, indices, [&](const at::Tensor& rows) {
    TORCH_CHECK(k >= 1 && k <= rows.size(-1), "kthvalue(): k must be between 1 and ", rows.size(-1),
                ", but got ", k);
    at::assert_no_overlap(self, values);
    if (self.dim() > 0) {
      refuse_bool("kthvalue", self);
    }
    return element_of_rank(rows, k - 1);
  });
}

Outputs median_dim_values(const at::Tensor& self, int64_t dim, bool keepdim, at::Tensor& values,
                          at::Tensor& indices) {
  return median_along(self, dim, keepdim, values, indices, /*skip_nan=*/false);
}

Outputs nanmedian_dim_values(const at::Tensor& self, int64_t dim, bool keepdim, at::Tensor& values,
                             at::Tensor& indices) {
  return median_along(self, dim, keepdim, values, indices, /*skip_nan=*/true);
}

at::Tensor median(const at::Tensor& self) { return median_of_all(self, /*skip_nan=*/false); }

at::Tensor nanmedian(const at::Tensor& self) { return median_of_all(self, /*skip_nan=*/true); }

Outputs mode_values(const at::Tensor& self, int64_t dim, bool keepdim, at::Tensor& values,
                    at::Tensor& indices) {
  return pick("mode()", self, dim, keepdim, values, indices, mode_of);
}

std::tuple<at::Tensor, at::Tensor> mode(const at::Tensor& self, int64_t dim, bool keepdim) {
  at::Tensor values = allocate_tensor({0}, self.scalar_type());
  at::Tensor indices = allocate_tensor({0}, at::kLong);
  return mode_values(self, dim, keepdim, values, indices);
}

// No position is selected twice, so adding to zeros spares a scatter its search for the last value.
at::Tensor value_selecting_reduction_backward(const at::Tensor& grad, int64_t dim,
                                              const at::Tensor& indices, c10::SymIntArrayRef sizes,
                                              bool keepdim) {
  if (grad.scalar_type() != at::kFloat || is_transformed(grad) || is_transformed(indices) ||
      at::globalContext().deterministicAlgorithms()) {
    return at::native::value_selecting_reduction_backward_symint(grad, dim, indices, sizes,
                                                                 keepdim);
  }
  const auto full_rank = [&](const at::Tensor& tensor) {
    return keepdim || sizes.empty() ? tensor : tensor.unsqueeze(dim);
  };
  return grad.new_zeros_symint(sizes).scatter_add_(dim, full_rank(indices), full_rank(grad));
}

}  // namespace torch_vk::ops
