#include "engines/index/indexing.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "backend/allocator.h"
#include "engines/elementwise/operands.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

constexpr int64_t kVectorBytes = 16;

/// The same memory as 32-bit words, if its rows are made of aligned vectors.
std::optional<View> as_words(View view, int64_t last) {
  const int64_t bytes = view.element_size();
  if (view.negative || !view.is_vectorizable(last, kVectorBytes / bytes)) {
    return std::nullopt;
  }
  view.dtype = at::kUInt32;
  view.sizes[last] = view.sizes[last] * bytes / view.element_size();
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    view.strides[dim] = dim == last ? 1 : view.strides[dim] * bytes / view.element_size();
  }
  return view;
}

}  // namespace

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
  const int64_t last = values.rank() - 1;
  const bool takes_rows = values.numel() >= tuning().min_vectorized_elements &&
                          index.strides[last] == 0 && values.dtype == table.dtype;
  const std::optional<View> table_words = takes_rows ? as_words(whole_table(), last) : std::nullopt;
  const std::optional<View> value_words = takes_rows ? as_words(values, last) : std::nullopt;
  const bool vectors = table_words && value_words;
  const View& target = vectors ? *value_words : values;
  View threads = target;
  threads.sizes[last] /= vectors ? kVectorWidth : 1;
  start("engines/index/gather.comp", vectors ? at::kUInt32 : table.dtype)
      .define("VECTORS", static_cast<int64_t>(vectors))
      .input("table", vectors ? *table_words : whole_table(), Describe::Strides)
      .output("values", target, Describe::Strides)
      .run_over(threads);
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
