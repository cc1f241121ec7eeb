// Distinct elements and slices. Their number must come back to the host, so these wait.

#include <ATen/ops/cat.h>

#include <algorithm>

#include "backend/allocator.h"
#include "engines/sort/order.h"
#include "generated/sort.h"

namespace torch_vk::ops {
namespace {

/// The distinct values, the one that each input has, and how many inputs have each.
using Distinct = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

struct Wanted {
  bool inverse;
  bool counts;
};

at::Tensor nothing() { return allocate_tensor({0}, at::kLong); }

/// Numbers the runs from 0, and gives each input its run's number. `order` may be undefined.
at::Tensor run_numbers(const at::Tensor& starts, const at::Tensor& order) {
  const at::Tensor numbers = starts.cumsum(-1).sub_(1);
  return order.defined() ? numbers.new_empty(numbers.sizes()).scatter_(-1, order, numbers)
                         : numbers;
}

/// Keeps the first slice of each run, where the slices are taken in `order` if that is defined.
Distinct collapse(const at::Tensor& self, int64_t dim, const at::Tensor& starts,
                  const at::Tensor& order, Wanted wanted) {
  const at::Tensor firsts = starts.nonzero().squeeze(1);
  at::Tensor counts = nothing();
  if (wanted.counts && starts.numel() > 0) {
    counts = at::cat({firsts.slice(0, 1), firsts.new_full({1}, starts.numel())}).sub_(firsts);
  }
  return {self.index_select(dim, order.defined() ? order.index_select(0, firsts) : firsts),
          wanted.inverse ? run_numbers(starts, order) : nothing(), counts};
}

Distinct distinct_elements(const at::Tensor& self, bool sort, Wanted wanted) {
  const at::Tensor row = self.reshape({-1});
  const at::Tensor order = sort ? sorted_order(row) : at::Tensor();
  auto [values, inverse, counts] =
      collapse(row, 0, run_starts(sort ? row.gather(0, order) : row), order, wanted);
  return {values, wanted.inverse ? inverse.view(self.sizes()) : inverse, counts};
}

/// A key for each column, which compares as the column does from the top down. Each round ranks the
/// elements of every row and joins the ranks of neighbouring rows, which halves their number.
at::Tensor column_keys(at::Tensor matrix) {
  while (matrix.size(0) > 1) {
    const at::Tensor order = sorted_order(matrix);
    const at::Tensor ranks = run_numbers(run_starts(matrix.gather(1, order)), order);
    matrix = ranks.slice(0, 0, std::nullopt, 2).mul(ranks.size(1));
    matrix.slice(0, 0, ranks.size(0) / 2).add_(ranks.slice(0, 1, std::nullopt, 2));
  }
  return matrix[0];
}

/// The CPU returns the inverse and the counts of slices even when they are not asked for.
Distinct distinct_slices(const at::Tensor& self, int64_t dim, bool sort) {
  const int64_t count = self.size(dim);
  if (self.numel() == 0) {
    TORCH_CHECK(count == 0 && std::ranges::count(self.sizes(), 0) == 1,
                "unique: only the chosen dimension may have size 0, but got shape ", self.sizes());
    return {self.new_empty(self.sizes()), nothing(), nothing()};
  }
  const at::Tensor columns = self.movedim(dim, -1).reshape({-1, count});
  const Wanted all{.inverse = true, .counts = true};
  if (!sort) {
    return collapse(self, dim, run_starts(columns).any(0), at::Tensor(), all);
  }
  const at::Tensor keys = column_keys(columns);
  const at::Tensor order = sorted_order(keys);
  return collapse(self, dim, run_starts(keys.gather(0, order)), order, all);
}

}  // namespace

Distinct _unique2(const at::Tensor& self, bool /*sorted*/, bool return_inverse,
                  bool return_counts) {
  return distinct_elements(self, /*sort=*/true, {return_inverse, return_counts});
}

std::tuple<at::Tensor, at::Tensor> _unique(const at::Tensor& self, bool sorted,
                                           bool return_inverse) {
  auto [values, inverse, counts] = ops::_unique2(self, sorted, return_inverse, false);
  return {values, inverse};
}

Distinct unique_dim(const at::Tensor& self, int64_t dim, bool /*sorted*/, bool /*return_inverse*/,
                    bool /*return_counts*/) {
  return distinct_slices(self, dim, /*sort=*/true);
}

Distinct unique_dim_consecutive(const at::Tensor& self, int64_t dim, bool /*return_inverse*/,
                                bool /*return_counts*/) {
  return distinct_slices(self, dim, /*sort=*/false);
}

Distinct unique_consecutive(const at::Tensor& self, bool return_inverse, bool return_counts,
                            std::optional<int64_t> dim) {
  if (dim && (*dim != 0 || self.dim() != 1)) {
    return distinct_slices(self, *dim, /*sort=*/false);
  }
  return distinct_elements(self, /*sort=*/false, {return_inverse, return_counts});
}

}  // namespace torch_vk::ops
