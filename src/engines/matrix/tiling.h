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
  int64_t mma_size = 0;   ///< of the cooperative matrices; 0 for the FMA loop
  int64_t mma_depth = 0;  ///< the terms that they sum at once
  bool bf16x3 = false;    ///< whether they take float32 in two parts
  bool skinny = false;    ///< bound by reading one operand, which takes many loads in flight
  int64_t width = 0;      ///< of the vectors that are loaded
  int64_t tile_m = 0;
  int64_t tile_n = 0;
  int64_t tile_k = 0;
  int64_t part_m = 0;
  int64_t part_n = 0;
  int64_t stages = 0;       ///< how many tiles of each operand shared memory holds
  int64_t fetch_point = 0;  ///< where in its loop the kernel starts its loads; see gemm.comp
  int64_t workgroup_size = 0;

  int64_t tiles(const GemmShape& shape) const;
};

/// Of the vectors that matrix units take the dtype in, or 0 if they do not. They take float32 only
/// as bf16x3, and int8 only in vectors along k; `allowed` says whether that is an option.
int64_t mma_width_for(at::ScalarType dtype, bool allowed);

/// False where a tile would be mostly empty, or would reuse nothing that it loads.
bool is_worth_tiling(const GemmShape& shape);

/// `plain` says that both operands are matrices that are read in vectors.
Tiling choose_tiling(const GemmShape& shape, at::ScalarType dtype, bool allowed, bool plain);

}  // namespace torch_vk
