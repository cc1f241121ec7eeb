#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>

namespace torch_vk {

struct GemmShape {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;

  int64_t results() const { return batches * rows * columns; }
  int64_t terms() const { return results() * depth; }
};

/// Split-K. With more than one chunk, a second kernel adds up the partial sums.
struct SplitK {
  int64_t chunks;
  int64_t chunk_depth;
};

/// The share of a product that a workgroup takes, and the part of that for each of its threads or,
/// with cooperative matrices, subgroups.
struct Tiling {
  int64_t mma_size = 0;  ///< of the cooperative matrices; 0 for the FMA loop
  bool bf16x3 = false;   ///< whether they take float32 in two parts
  int64_t tile_m = 0;
  int64_t tile_n = 0;
  int64_t tile_k = 0;
  int64_t part_m = 0;
  int64_t part_n = 0;
  int64_t workgroup_size = 0;

  int64_t tiles(const GemmShape& shape) const;
};

/// 0 where the dtype cannot use cooperative matrices. float32 can, as bf16x3.
int64_t mma_size_for(at::ScalarType dtype, bool allow_bf16x3 = false);

/// False where a tile would be mostly empty, or would reuse nothing that it loads.
bool is_worth_tiling(const GemmShape& shape);

Tiling choose_tiling(const GemmShape& shape, at::ScalarType dtype, bool allow_bf16x3);

/// The split for a kernel with tiles.
SplitK choose_split_k(const GemmShape& shape, const Tiling& tiling);

/// The split for a kernel with teams, which has so many workgroups for each chunk and advances by
/// `step`.
SplitK choose_split_k(int64_t depth, int64_t step, int64_t workgroups);

}  // namespace torch_vk
