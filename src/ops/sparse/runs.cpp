#include "ops/sparse/runs.h"

#include <limits>

#include "backend/allocator.h"
#include "engines/scan/compaction.h"
#include "engines/sort/order.h"
#include "kernel/dtypes.h"
#include "ops/sparse/entries.h"

namespace torch_vk::ops {
namespace {

struct Rule {
  Literal expression;
  double nothing;  ///< the value that changes nothing under it
};

Rule rule_of(Combine combine) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (combine) {
    case Combine::Multiply:
      return {"math_mul(a, b)", 1};
    case Combine::Max:
      return {"math_max(a, b)", -kInfinity};
    case Combine::Min:
      return {"math_min(a, b)", kInfinity};
    default:
      return {"a + b", -0.0};
  }
}

at::Tensor as_rows(const at::Tensor& tensor) {
  return tensor.dim() == 1 ? tensor.unsqueeze(1) : tensor.flatten(1);
}

}  // namespace

void combine_runs(const at::Tensor& keys, const Terms& terms, Combine combine,
                  const at::Tensor& out) {
  const at::Tensor target = as_rows(out);
  const int64_t width = target.size(1);
  if (keys.numel() == 0 || width == 0) {
    return;
  }
  const at::Tensor source = as_rows(terms.source);
  const bool vectors = !out.is_complex() && width % 4 == 0 && View(source).is_vectorizable(1, 4) &&
                       View(target).is_vectorizable(1, 4);
  const int64_t threads = vectors ? width / 4 : width;
  // Neighbouring threads read neighbouring chunks only if a row is narrow.
  const int64_t chunk = threads < 4 ? tuning().sparse_narrow_chunk : tuning().sparse_chunk;
  const int64_t chunks = ceil_div(keys.numel(), chunk);
  at::Tensor carried_keys;
  at::Tensor carried;
  if (chunks > 1) {
    carried_keys = allocate_tensor({2 * chunks}, at::kLong);
    carried = allocate_tensor({2 * chunks, width}, widened(out.scalar_type()));
  }
  const auto [expression, nothing] = rule_of(combine);
  Launch("ops/sparse/runs.comp", out.scalar_type())
      .define_text("COMBINE", expression)
      .define("NEEDS_MATH", static_cast<int64_t>(combine >= Combine::Max))
      .define("LANES", vectors ? 4 : 1)
      .define("LOADS", tuning().loads_in_flight)
      .input("keys", keys)
      .input("source", source)
      .input("picks", terms.picks, Describe::Strides)
      .input("weights", terms.weights, Describe::Strides)
      .output("target", target)
      .result("carried_keys", carried_keys, Describe::Address)
      .result("carried", carried, Describe::Strides)
      .scalar("nothing", nothing)
      .index("chunk", chunk)
      .divisors("threads", threads)
      .may_fault(kIndexRuntimeError)
      .run_workgroups(ceil_div(chunks * threads, kWorkgroupSize), kWorkgroupSize,
                      {keys.numel() * width});
  if (chunks > 1) {
    combine_runs(carried_keys, {carried}, combine, out);
  }
}

at::Tensor merge_entries(const at::Tensor& sparse, Combine combine) {
  const at::Tensor indices = sparse._indices();
  const at::Tensor values = sparse._values();
  if (sparse._nnz() == 0) {
    return make_coo(indices.clone(), values.clone(), sparse.sizes(), /*is_coalesced=*/true);
  }
  const Ranked sorted =
      sort_rows(places_of(sparse), Bounds{0, std::max<int64_t>(place_count(sparse) - 1, 0)});
  const Compaction starts(run_starts(sorted.values));
  View::Extents shape(values.sizes());
  shape[0] = starts.count();
  const at::Tensor merged_indices = allocate_tensor({indices.size(0), shape[0]}, at::kLong);
  const at::Tensor merged = allocate_tensor(shape, values.scalar_type());
  const at::Tensor runs = allocate_tensor({sparse._nnz()}, sorted.positions.scalar_type());
  Launch launch("ops/sparse/number_runs.comp", at::kInt);
  launch.input("order", sorted.positions, Describe::Address)
      .input("indices", indices)
      .result("merged", merged_indices, Describe::Strides)
      .result("runs", runs, Describe::Address);
  starts.run(launch);
  combine_runs(runs, {values, sorted.positions}, combine, merged);
  return make_coo(merged_indices, merged, sparse.sizes(), /*is_coalesced=*/true);
}

}  // namespace torch_vk::ops
