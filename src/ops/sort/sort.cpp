// Sorting, and the operators that pick elements by their rank.

#include "generated/sort.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/ReduceOpsUtils.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/gather.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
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
  at::Tensor value_rows = rows_along(values, dim);
  const at::Tensor order = sorted_order(rows, value_rows.size(-1), descending);
  at::gather_out(value_rows, rows, -1, order);
  rows_along(indices, dim).copy_(order);
}

/// Reduces a dimension to the one position a row that `choose` returns, and the value there.
template <typename Choose>
Outputs pick(const char* name, const at::Tensor& self, int64_t dim, bool keepdim,
             at::Tensor& values, at::Tensor& indices, const Choose& choose) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  at::native::zero_numel_check_dims(self, dim, name);
  check_dtype(values, self.scalar_type());
  check_dtype(indices, at::kLong);
  const at::Tensor rows = rows_along(self, dim);
  const at::Tensor positions = choose(rows).contiguous();
  const auto shaped = [&](const at::Tensor& column) {
    return keepdim && self.dim() > 0 ? column.squeeze(-1).unsqueeze(dim) : column.squeeze(-1);
  };
  return {copy_result(shaped(rows.gather(-1, positions)), values),
          copy_result(shaped(positions), indices)};
}

at::Tensor position_of_rank(const at::Tensor& rows, int64_t rank) {
  return sorted_order(rows, rank + 1).slice(-1, rank);
}

/// The lower median. Unless NaN is skipped, the first NaN stands for a row that has one.
at::Tensor median_position(const at::Tensor& rows, bool skip_nan) {
  refuse_bool("median", rows);
  const int64_t middle = (rows.size(-1) - 1) / 2;
  if (!rows.is_floating_point()) {
    return position_of_rank(rows, middle);
  }
  const at::Tensor numbers = rows.eq(rows).sum(-1, /*keepdim=*/true);
  const at::Tensor rank = skip_nan ? numbers.sub(1).div(2, "trunc")
                                   : numbers.masked_fill(numbers.eq(rows.size(-1)), middle);
  return sorted_order(rows).gather(-1, rank);
}

Outputs median_along(const at::Tensor& self, int64_t dim, bool keepdim, at::Tensor& values,
                     at::Tensor& indices, bool skip_nan) {
  return pick("median()", self, dim, keepdim, values, indices,
              [=](const at::Tensor& rows) { return median_position(rows, skip_nan); });
}

at::Tensor median_of_all(const at::Tensor& self, bool skip_nan) {
  if (self.numel() == 0) {  // integers get what the host makes of NaN, as on the CPU
    const at::Tensor nan = at::scalar_tensor(std::numeric_limits<float>::quiet_NaN(), at::kFloat);
    return nan.to(self.scalar_type()).to(self.device());
  }
  const at::Tensor row = self.reshape({-1});
  return row.take(median_position(row, skip_nan).squeeze(0));
}

/// The last occurrence of the smallest of the most frequent values.
at::Tensor mode_position(const at::Tensor& rows) {
  const at::Tensor order = sorted_order(rows);
  const at::Tensor latest_start = std::get<1>(run_starts(rows.gather(-1, order)).cummax(-1));
  const at::Tensor repeats = at::arange(rows.size(-1), order.options()).sub(latest_start);
  return order.gather(-1, repeats.argmax(-1, /*keepdim=*/true));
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
    return position_of_rank(rows, k - 1);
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
  return pick("mode()", self, dim, keepdim, values, indices, mode_position);
}

std::tuple<at::Tensor, at::Tensor> mode(const at::Tensor& self, int64_t dim, bool keepdim) {
  at::Tensor values = allocate_tensor({0}, self.scalar_type());
  at::Tensor indices = allocate_tensor({0}, at::kLong);
  return mode_values(self, dim, keepdim, values, indices);
}

at::Tensor& randperm_generator_out(int64_t n, std::optional<at::Generator> generator,
                                   at::Tensor& out) {
  TORCH_CHECK(n >= 0, "n must be non-negative, got ", n);
  refuse_bool("randperm", out);
  at::native::check_supported_max_int_with_precision(n, out);
  // Among 63-bit keys, ties are too rare to favour any order.
  const at::Tensor keys = allocate_tensor({n}, at::kLong).random_(std::move(generator));
  return out.resize_({n}).copy_(sorted_order(keys));
}

}  // namespace torch_vk::ops
