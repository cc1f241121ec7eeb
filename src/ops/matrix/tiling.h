#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>

#include "gpu/capabilities.h"

namespace torch_vk::ops {

struct ProductShape {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;

  int64_t results() const { return batches * rows * columns; }
  int64_t terms() const { return results() * depth; }
};

/// How k is shared out. With more than one chunk, a second kernel adds up the partial sums.
struct Split {
  int64_t chunks;
  int64_t chunk_depth;
};

/// The share of a product that a workgroup takes, and the part of that for each of its threads or,
/// with cooperative matrices, subgroups.
struct Tiling {
  int64_t side = 0;         ///< of the cooperative matrices; 0 for the FMA loop
  bool decomposed = false;  ///< whether they take float32 in two parts
  int64_t tile_m = 0;
  int64_t tile_n = 0;
  int64_t tile_k = 0;
  int64_t part_m = 0;
  int64_t part_n = 0;
  int64_t group_size = 0;

  int64_t tiles(const ProductShape& shape) const;
};

/// 0 where the dtype cannot use cooperative matrices. float32 can, if it may be decomposed.
int64_t cooperative_side(at::ScalarType dtype, const gpu::Capabilities& capabilities,
                         bool may_decompose = false);

/// Whether a sum of so many terms outlasts a few launches.
bool is_large(int64_t terms, const gpu::Capabilities& capabilities);

/// False where a tile would be mostly empty, or would reuse nothing that it loads.
bool is_worth_tiling(const ProductShape& shape);

Tiling choose_tiling(const ProductShape& shape, at::ScalarType dtype, bool may_decompose,
                     const gpu::Capabilities& capabilities);

/// The split for a kernel with tiles.
Split choose_split(const ProductShape& shape, const Tiling& tiling,
                   const gpu::Capabilities& capabilities);

/// The split for a kernel with teams, which has `groups` workgroups for each chunk and advances by
/// `step`.
Split choose_split(int64_t depth, int64_t step, int64_t groups,
                   const gpu::Capabilities& capabilities);

}  // namespace torch_vk::ops
