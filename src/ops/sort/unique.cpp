// Distinct elements and slices. Their number must come back to the host, so these wait.

#include <algorithm>

#include "backend/allocator.h"
#include "engines/scan/compaction.h"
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

/// Where each run starts, and the rest of what is wanted. `order` is that in which the inputs were
/// taken, if it is defined.
Distinct find_runs(const at::Tensor& starts, const at::Tensor& order, Wanted wanted) {
  if (starts.numel() == 0) {
    return {nothing(), nothing(), nothing()};
  }
  const Compaction compaction(starts);
  const int64_t runs = compaction.count();
  // The last entry is the end.
  const at::Tensor firsts = allocate_tensor({runs + 1}, at::kLong);
  const at::Tensor inverse = allocate_tensor({wanted.inverse ? starts.numel() : 0}, at::kLong);
  Launch launch("ops/sort/runs.comp", at::kInt);
  launch.result("firsts", firsts, Describe::Address);
  if (wanted.inverse) {
    launch.input("order", order, Describe::Address).result("inverse", inverse, Describe::Address);
  }
  compaction.run(launch);
  return {firsts.slice(0, 0, runs), inverse, wanted.counts ? firsts.diff() : nothing()};
}

Distinct distinct_elements(const at::Tensor& self, bool sort, Wanted wanted) {
  const at::Tensor row = self.reshape({-1});
  const Ranked taken = sort ? sort_rows(row) : Ranked{row, at::Tensor()};
  const auto [firsts, inverse, counts] =
      find_runs(run_starts(taken.values), taken.positions, wanted);
  return {taken.values.index_select(0, firsts),
          wanted.inverse ? inverse.view(self.sizes()) : inverse, counts};
}

/// A key for each column, which compares as the column does from the top down. Each round ranks the
/// elements of every row and joins the ranks of neighbouring rows, which halves their number.
at::Tensor column_keys(at::Tensor matrix) {
  while (matrix.size(0) > 1) {
    const Ranked sorted = sort_rows(matrix);
    const at::Tensor runs = run_starts(sorted.values).cumsum(1).sub_(1);
    const at::Tensor ranks =
        runs.new_empty(runs.sizes()).scatter_(1, sorted.positions.to(at::kLong), runs);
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
  const Ranked taken = sort ? sort_rows(column_keys(columns)) : Ranked();
  const at::Tensor starts = sort ? run_starts(taken.values) : run_starts(columns).any(0);
  const auto [firsts, inverse, counts] =
      find_runs(starts, taken.positions, {.inverse = true, .counts = true});
  return {self.index_select(dim, sort ? taken.positions.index_select(0, firsts) : firsts), inverse,
          counts};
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
