#include "ops/tensor/transpose.h"

#include "engines/elementwise/operands.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

/// A block takes whole rows of the source if they are no longer, such as a filter's taps.
constexpr int64_t kShortRow = 9;

bool has_short_dense_rows(const View& source) {
  const int64_t length = source.sizes[1];
  return length <= kShortRow && source.strides[0] == length &&
         source.restride({source.sizes[0] * length, source.sizes[2]}, {1, source.strides[2]})
             .is_vectorizable(0, kVectorWidth);
}

bool try_transposing_blocks(const View& source, const View& target) {
  const bool has_vectors = source.is_vectorizable(1, kVectorWidth);
  if (target.numel() < tuning().min_vectorized_elements ||
      !target.is_vectorizable(0, kVectorWidth) || !(has_vectors || has_short_dense_rows(source))) {
    return false;
  }
  const int64_t columns = has_vectors ? kVectorWidth : source.sizes[1];
  const int64_t down = target.sizes[0] / kVectorWidth;
  const int64_t across = target.sizes[1] / columns;
  const int64_t bands = ceil_div(down, tuning().transpose_lanes);
  const int64_t lanes = ceil_div(down, bands);
  Launch("ops/tensor/transpose_blocks.comp", source.dtype)
      .define("COLUMNS", columns)
      .input("source", source, Describe::Strides)
      .result("target", target)
      .divisors("blocks", {lanes, across, bands})
      .index("pitch", has_vectors ? source.strides[0] : kVectorWidth)
      .run(lanes * across * bands * target.sizes[2]);
  return true;
}

bool try_transposing_tiles(const View& source, const View& target) {
  const int64_t tile = tuning().transpose_tile;
  if (tile == 0 || std::min(target.sizes[0], target.sizes[1]) < tile / 4) {
    return false;
  }
  Launch("ops/tensor/transpose.comp", source.dtype)
      .define("TILE", tile)
      .input("source", source, Describe::Strides)
      .result("target", target)
      .run_workgroups(ceil_div(target.sizes[0], tile) * ceil_div(target.sizes[1], tile) *
                      target.sizes[2]);
  return true;
}

}  // namespace

bool try_transposing(const at::TensorIteratorBase& iter) {
  if (iter.ndim() < 2 || iter.ndim() > 3) {
    return false;
  }
  const View target = operand_view(iter, 0).with_rank(3, 2);
  const View source = operand_view(iter, 1).with_rank(3, 2);
  return target.strides[0] == 1 && source.strides[1] == 1 &&
         (try_transposing_blocks(source, target) || try_transposing_tiles(source, target));
}

}  // namespace torch_vk::ops
