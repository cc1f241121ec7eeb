#include "engines/index/indexing.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "backend/allocator.h"
#include "engines/elementwise/operands.h"
#include "kernel/dtypes.h"

namespace torch_vk {

View Indexing::whole_table() const {
  View whole = table;
  for (int64_t dim = 0; dim < whole.rank(); ++dim) {
    whole.sizes[dim] = whole.strides[dim] == 0 ? 1 : index.sizes[dim];
  }
  whole.sizes.push_back(axis.size);
  whole.strides.push_back(axis.stride);
  return whole;
}

Launch Indexing::start(Source source, at::ScalarType dtype) const {
  Launch launch(source, dtype);
  launch.define("WRAPS", static_cast<int64_t>(axis.wraps))
      .may_fault(axis.out_of_range)
      .index("limit", axis.size)
      .input("chosen", index, Describe::Strides);
  return launch;
}

void Indexing::gather(const View& values) const {
  start("engines/index/gather.comp", table.dtype)
      .input("table", whole_table(), Describe::Strides)
      .output("values", values, Describe::Strides)
      .run_over(values);
}

void Indexing::scatter_value(const at::Scalar& value) const {
  const at::Scalar stored = checked_cast(value, table.dtype);
  if (index.numel() > 0) {
    start("engines/index/store.comp", table.dtype)
        .constant("values", stored)
        .output("table", whole_table(), Describe::Strides)
        .run_over(index);
  }
}

Indexing index_along(const View& table, int64_t dim, const View& index, const FaultKind& fault) {
  View rest = table.with_rank(1);
  const IndexedAxis axis{rest.sizes[dim], std::exchange(rest.strides[dim], 0), false, fault};
  return {rest, index.with_rank(1), axis};
}

View indexed_operand(const at::TensorIteratorBase& iter, int position) {
  View view = operand_view(iter, position);
  std::ranges::reverse(view.sizes);
  std::ranges::reverse(view.strides);
  return view;
}

View spread_indices(const at::Tensor& index, int64_t dim, const View& values) {
  return View(index).with_rank(dim + 1).with_rank(values.rank(), dim + 1).expand(values.sizes);
}

void add_slices(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                const at::Tensor& source, const at::Scalar& alpha, const FaultKind& fault) {
  const View values = View(source).with_rank(1);
  index_along(table, dim, spread_indices(index, dim, values), fault)
      .scatter(values, Combine::Add, alpha);
}

at::Tensor count_indices(const at::Tensor& index, int64_t size) {
  const bool narrow = index.numel() < std::numeric_limits<int32_t>::max();
  const at::Tensor counts = allocate_tensor({size}, narrow ? at::kInt : at::kLong).zero_();
  add_slices(counts, 0, index, counts.new_ones({}).expand({index.numel()}), 1, kIndexError);
  return counts;
}

void copy_in_order(const at::TensorIteratorBase& iter) {
  const View target = indexed_operand(iter, 0);
  const at::Tensor zero = allocate_tensor({}, at::kLong).zero_();
  Indexing{target, View(zero).expand(target.sizes), {1, 0, false, kIndexError}}.scatter(
      indexed_operand(iter, 1));
}

void check_index_dtype(const at::Tensor& index) {
  TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
              "Expected dtype int32 or int64 for index, but got ", index.scalar_type());
}

}  // namespace torch_vk
