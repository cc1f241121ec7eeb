#include "ops/tensor/transpose.h"

#include <optional>

#include "engines/elementwise/operands.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

/// A block takes the whole of a dimension that is no longer, such as a filter's taps.
constexpr int64_t kShortSide = 9;

/// How far apart the vectors of a block lie on one side, whose fastest dimension is `fast`.
/// None if they would not be aligned.
std::optional<int64_t> vector_pitch(const View& side, int64_t fast, int64_t width) {
  const int64_t length = side.sizes[fast];
  const int64_t lines = side.sizes[1 - fast];
  if (side.is_vectorizable(fast, width)) {
    return side.strides[1 - fast];
  }
  const View flat = side.restride({length * lines, side.sizes[2]}, {1, side.strides[2]});
  if (length <= kShortSide && length % width != 0 && side.strides[1 - fast] == length &&
      lines % width == 0 && flat.is_vectorizable(0, width)) {
    return width;
  }
  return std::nullopt;
}

bool try_transposing_blocks(const View& source, const View& target, int64_t width) {
  const auto source_pitch = vector_pitch(source, 1, width);
  const auto target_pitch = vector_pitch(target, 0, width);
  if (!source_pitch || !target_pitch) {
    return false;
  }
  const auto block = [width](int64_t size) { return size % width == 0 ? width : size; };
  const int64_t rows = block(target.sizes[0]);
  const int64_t columns = block(target.sizes[1]);
  const int64_t down = target.sizes[0] / rows;
  const int64_t across = target.sizes[1] / columns;
  const int64_t bands = ceil_div(down, tuning().transpose_lanes);
  const int64_t lanes = ceil_div(down, bands);
  Launch("ops/tensor/transpose_blocks.comp", source.dtype)
      .define("WIDTH", width)
      .define("ROWS", rows)
      .define("COLUMNS", columns)
      .input("source", source, Describe::Strides)
      .result("target", target)
      .divisors("blocks", {lanes, across, bands})
      .indices("pitch", {*source_pitch, *target_pitch})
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
  if (target.strides[0] != 1 || source.strides[1] != 1) {
    return false;
  }
  const bool moves_16_bits = source.element_size() == 2 && source.dtype == target.dtype &&
                             source.negative == target.negative;
  const bool is_large = iter.numel() >= tuning().min_vectorized_elements;
  for (int64_t width = std::min<int64_t>(tuning().transpose_vector, moves_16_bits ? 8 : 4);
       is_large && width >= kVectorWidth; width /= 2) {
    if (try_transposing_blocks(source, target, width)) {
      return true;
    }
  }
  return try_transposing_tiles(source, target);
}

}  // namespace torch_vk::ops
