#include "ops/index/indexing.h"

#include <ATen/Context.h>

#include <array>
#include <limits>

#include "backend/allocator.h"
#include "backend/dtypes.h"
#include "ops/sort/order.h"

namespace torch_vk::ops {
namespace {

constexpr int64_t kChunk = 1024;

/// Supplies what combine.glsl needs.
Launch& bind_values(Launch& launch, const View& values, Combine combine, const at::Scalar& alpha) {
  constexpr std::array<Literal, 5> kExpressions = {"b", "a + b", "math_mul(a, b)", "math_max(b, a)",
                                                   "math_min(b, a)"};
  if (alpha.isBoolean() || !alpha.equal(1)) {
    launch.scalar("alpha", alpha);
  }
  return launch.define_text("COMBINE", kExpressions.at(static_cast<size_t>(combine)))
      .define("NEEDS_MATH", static_cast<int64_t>(combine >= Combine::Max))
      .input("values", values, Describe::Strides);
}

bool may_race(Combine combine, const View& table) {
  if (combine == Combine::Add && at::isIntegralType(table.dtype, /*includeBool=*/true)) {
    return true;  // the order makes no difference
  }
  if (at::globalContext().deterministicAlgorithms()) {
    return false;
  }
  if (combine == Combine::Add) {  // a sum that is rounded to 16 bits at each step soon stalls
    return !at::isReducedFloatingType(table.dtype);
  }
  return combine == Combine::Replace || (table.dtype == at::kFloat && !table.negative);
}

at::ScalarType offset_dtype(const View& view) {
  int64_t last = 0;
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    last += (view.sizes[dim] - 1) * view.strides[dim];
  }
  return last <= std::numeric_limits<int32_t>::max() ? at::kInt : at::kLong;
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

Launch Indexing::start(Literal action, bool writes_table) const {
  Launch launch("index/indexing.comp", table.dtype);
  launch.define(action, 1)
      .define("WRAPS", static_cast<int64_t>(axis.wraps))
      .may_fault(axis.out_of_range)
      .index("limit", axis.size)
      .input("chosen", index, Describe::Strides);
  if (writes_table) {
    launch.output("table", whole_table(), Describe::Strides);
  } else {
    launch.input("table", whole_table(), Describe::Strides);
  }
  return launch;
}

void Indexing::gather(const View& values) const {
  start("GATHER", false).output("values", values, Describe::Strides).run_over(values);
}

void Indexing::scatter(const View& values, Combine combine, const at::Scalar& alpha) const {
  TORCH_CHECK_NOT_IMPLEMENTED(combine < Combine::Max || !at::isComplexType(table.dtype),
                              "complex numbers have no maximum or minimum");
  if (!may_race(combine, table)) {
    scatter_in_order(values, combine, alpha);
  } else if (combine == Combine::Replace) {
    start("STORE", true).input("values", values, Describe::Strides).run_over(index);
  } else {
    Launch launch = start(combine == Combine::Add ? Literal("ADD") : Literal("SWAP"), true);
    bind_values(launch, values, combine, alpha).run_over(index);
  }
}

void Indexing::scatter_value(const at::Scalar& value) const {
  start("STORE", true).constant("values", checked_cast(value, table.dtype)).run_over(index);
}

void Indexing::scatter_in_order(const View& values, Combine combine,
                                const at::Scalar& alpha) const {
  if (index.numel() == 0) {
    return;
  }
  // An index that is repeated along the table moves a whole slice, and is sorted only once.
  Indexing corners = *this;
  View::Extents slice_shape(index.rank(), 1);
  for (int64_t dim = 0; dim < index.rank(); ++dim) {
    if (index.strides[dim] == 0 && table.strides[dim] != 0) {
      std::swap(corners.index.sizes[dim], slice_shape[dim]);
    }
  }
  const View whole = whole_table();
  const at::Tensor places = allocate_tensor(corners.index.sizes, offset_dtype(whole));
  corners.start("LOCATE", false).output("values", places, Describe::Strides).run_over(places);
  const at::Tensor order = sorted_order(places.view({-1}));

  const int64_t slice = c10::multiply_integers(slice_shape);
  const at::Tensor chunks = allocate_tensor({places.numel() / kChunk, slice}, widened(table.dtype));
  const auto fold = [&](int64_t tasks, const View& target) {
    Launch launch("index/fold.comp", table.dtype);
    bind_values(launch, values, combine, alpha)
        .define("RANK", index.rank())
        .define("CHUNK", kChunk)
        .index("tasks", tasks)
        .index("count", places.numel())
        .divisors("places_shape", places.sizes())
        .divisors("slice_shape", slice_shape)
        .input("places", places, Describe::Address)
        .input("order", order, Describe::Address)
        .output("chunks", chunks)
        .output("table", target, Describe::Strides)
        .run(tasks * slice);
  };
  fold(chunks.size(0), View());
  fold(places.numel(), whole);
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
