#include "ops/index/indexing.h"

#include "backend/dtypes.h"

namespace torch_vk::ops {

Launch Indexing::start(Mode mode) const {
  // With the axis as one more dimension, the view spans all the memory that indices may reach.
  View whole = table;
  for (int64_t dim = 0; dim < whole.rank(); ++dim) {
    whole.sizes[dim] = whole.strides[dim] == 0 ? 1 : index.sizes[dim];
  }
  whole.sizes.push_back(axis.size);
  whole.strides.push_back(axis.stride);

  Launch launch("index/indexing.comp", table.dtype);
  launch.define("GATHER", static_cast<int64_t>(mode == Mode::Gather))
      .define("ADD", static_cast<int64_t>(mode == Mode::Add))
      .define("WRAPS", static_cast<int64_t>(axis.wraps))
      .may_fault(axis.out_of_range)
      .index("limit", axis.size)
      .input("chosen", index, Describe::Strides);
  if (mode == Mode::Gather) {
    launch.input("table", whole, Describe::Strides);
  } else {
    launch.output("table", whole, Describe::Strides);
  }
  return launch;
}

void Indexing::gather(const View& values) const {
  start(Mode::Gather).output("values", values, Describe::Strides).run_over(values);
}

void Indexing::scatter(const View& values) const {
  start(Mode::Scatter).input("values", values, Describe::Strides).run_over(index);
}

void Indexing::scatter_value(const at::Scalar& value) const {
  start(Mode::Scatter).constant("values", checked_cast(value, table.dtype)).run_over(index);
}

void Indexing::scatter_add(const View& values, const at::Scalar& alpha) const {
  start(Mode::Add)
      .input("values", values, Describe::Strides)
      .scalar("alpha", alpha)
      .run_over(index);
}

Indexing index_along(const View& table, int64_t dim, const View& index, const FaultKind& fault) {
  View rest = table.with_rank(1);
  const IndexedAxis axis{rest.sizes[dim], std::exchange(rest.strides[dim], 0), false, fault};
  return {rest, index.with_rank(1), axis};
}

}  // namespace torch_vk::ops
