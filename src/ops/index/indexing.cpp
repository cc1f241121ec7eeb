#include "ops/index/indexing.h"

#include <utility>

#include "backend/dtypes.h"

namespace torch_vk::ops {

View Indexing::whole_table() const {
  View whole = table;
  for (int64_t dim = 0; dim < whole.rank(); ++dim) {
    whole.sizes[dim] = whole.strides[dim] == 0 ? 1 : index.sizes[dim];
  }
  whole.sizes.push_back(axis.size);
  whole.strides.push_back(axis.stride);
  return whole;
}

Launch Indexing::start(Literal source, at::ScalarType dtype) const {
  Launch launch(source, dtype);
  launch.define("WRAPS", static_cast<int64_t>(axis.wraps))
      .may_fault(axis.out_of_range)
      .index("limit", axis.size)
      .input("chosen", index, Describe::Strides);
  return launch;
}

void Indexing::gather(const View& values) const {
  start("index/gather.comp", table.dtype)
      .input("table", whole_table(), Describe::Strides)
      .output("values", values, Describe::Strides)
      .run_over(values);
}

void Indexing::scatter_value(const at::Scalar& value) const {
  const at::Scalar stored = checked_cast(value, table.dtype);
  if (index.numel() > 0) {
    start("index/store.comp", table.dtype)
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

void check_index_dtype(const at::Tensor& index) {
  TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
              "Expected dtype int32 or int64 for index, but got ", index.scalar_type());
}

}  // namespace torch_vk::ops
