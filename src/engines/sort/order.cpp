// A merge sort. Workgroups sort tiles into runs, and then each launch merges the runs in pairs.
// Runs never grow beyond the number of elements wanted, so a small top-k costs about one pass.

#include "engines/sort/order.h"

#include <ATen/ops/ne.h>

#include <bit>
#include <limits>

#include "backend/allocator.h"
#include "kernel/launch.h"

namespace torch_vk {
namespace {

/// Rows of sorted runs. All runs of a row but the last have the same length.
struct Runs {
  /// Unsigned integers that compare as the values should. Undefined once a row is a single run.
  at::Tensor keys;
  at::Tensor positions;
  int64_t length;
};

class Sorter {
 public:
  Sorter(const at::Tensor& matrix, int64_t keep)
      : matrix_(matrix),
        keep_(keep),
        key_dtype_(matrix.element_size() == 8 ? at::kUInt64 : at::kUInt32) {}

  Runs sort_tiles(bool descending) const {
    const int64_t count = matrix_.size(1);
    const uint64_t rounded =
        std::bit_ceil(static_cast<uint64_t>(std::min(count, tuning().sort_tile)));
    const auto span = static_cast<int64_t>(rounded);
    const int64_t runs_per_row = ceil_div(count, span);
    Runs runs = allocate_runs(count, span);
    Launch("engines/sort/tiles.comp", matrix_.scalar_type())
        .define("TILE", tuning().sort_tile)
        .scalar("span_shift", std::countr_zero(rounded), at::kInt)
        .scalar("descending", descending, at::kInt)
        .divisors("runs_per_row", runs_per_row)
        .index("kept", runs.length)
        .input("source", matrix_)
        .output("keys", runs.keys, Describe::Strides)
        .output("positions", runs.positions, Describe::Strides)
        .run_workgroups(ceil_div(matrix_.size(0) * runs_per_row, tuning().sort_tile / span));
    return runs;
  }

  Runs merge_pairs(const Runs& runs) const {
    const int64_t count = runs.keys.size(1);
    Runs merged = allocate_runs(count, 2 * runs.length);
    const int64_t pairs = ceil_div(count, 2 * runs.length);
    const int64_t pieces =
        ceil_div(std::min(merged.length, count), tuning().sort_merged_per_thread);
    Launch("engines/sort/merge.comp", key_dtype_)
        .define("PIECE", tuning().sort_merged_per_thread)
        .divisors("work", {pairs, pieces})
        .index("run", runs.length)
        .index("kept", merged.length)
        .input("keys", runs.keys)
        .input("positions", runs.positions, Describe::Strides)
        .output("merged_keys", merged.keys, Describe::Strides)
        .output("merged_positions", merged.positions, Describe::Strides)
        .run(matrix_.size(0) * pairs * pieces);
    return merged;
  }

 private:
  /// Room for what is kept when each `span` of a row's `count` elements becomes a run.
  Runs allocate_runs(int64_t count, int64_t span) const {
    const int64_t length = std::min(span, keep_);
    const std::array sizes{matrix_.size(0), count / span * length + std::min(count % span, length)};
    const bool finished = count <= span;
    const bool narrow = !finished && matrix_.size(1) <= std::numeric_limits<int32_t>::max();
    return {finished ? at::Tensor() : allocate_tensor(sizes, key_dtype_),
            allocate_tensor(sizes, narrow ? at::kInt : at::kLong), length};
  }

  at::Tensor matrix_;
  int64_t keep_;
  at::ScalarType key_dtype_;
};

}  // namespace

at::Tensor sorted_order(const at::Tensor& rows, int64_t keep, bool descending) {
  at::DimVector sizes(rows.sizes());
  sizes.back() = keep;
  if (rows.numel() == 0 || keep == 0) {
    return allocate_tensor(sizes, at::kLong);
  }
  const Sorter sorter(rows.reshape({-1, rows.size(-1)}), keep);
  Runs runs = sorter.sort_tiles(descending);
  while (runs.keys.defined()) {
    runs = sorter.merge_pairs(runs);
  }
  return runs.positions.view(sizes);
}

at::Tensor run_starts(const at::Tensor& rows) {
  const at::Tensor starts = allocate_tensor(rows.sizes(), at::kBool).fill_(true);
  at::Tensor later = starts.slice(-1, 1);
  at::ne_out(later, rows.slice(-1, 1), rows.slice(-1, 0, -1));
  return starts;
}

}  // namespace torch_vk
