#include "ops/matrix/tiling.h"

#include <algorithm>

#include "backend/launch.h"

namespace torch_vk::ops {
namespace {

/// The largest tile, from `largest` down to `smallest`, that pads `size` by little.
int64_t fit_tile(int64_t size, int64_t smallest, int64_t largest) {
  const auto padded = [size](int64_t tile) { return ceil_div(size, tile) * tile; };
  int64_t tile = largest;
  while (tile > smallest && 4 * padded(tile / 2) <= 3 * padded(tile)) {
    tile /= 2;
  }
  return tile;
}

/// Tiles of up to 4 units a side, or 8 if large ones are allowed and fill the device.
Tiling fit_tiles(const ProductShape& shape, int64_t unit, int64_t smallest, bool allow_large,
                 int64_t compute_units) {
  // A split costs a pass over the partial sums, so only long chunks justify large tiles.
  constexpr int64_t kLongChunk = 1024;
  const int64_t medium = 4 * unit;
  const int64_t largest = allow_large ? 2 * medium : medium;
  Tiling tiling{.tile_m = fit_tile(shape.rows, smallest, largest),
                .tile_n = fit_tile(shape.columns, smallest, largest)};
  const int64_t long_chunks = std::max<int64_t>(1, shape.depth / kLongChunk);
  for (int64_t* tile : {&tiling.tile_n, &tiling.tile_m}) {
    if (tiling.tiles(shape) * long_chunks < compute_units) {
      *tile = std::min(*tile, medium);
    }
  }
  return tiling;
}

Tiling cooperative_tiling(const ProductShape& shape, int64_t side,
                          const gpu::Capabilities& capabilities) {
  // Every thread must get a packet of the narrowest tile. Beyond that, a software driver wants
  // few loads, which it is slow to compile.
  const int64_t tile_k = std::max((capabilities.software ? 2 : 4) * side,
                                  16 * int64_t{capabilities.subgroup_size} / side);
  // Two padded tiles, and a float32 matrix for each of 8 subgroups.
  const int64_t large_bytes = 2 * (8 * side) * (tile_k + 8) * 2 + 8 * side * side * 4;
  Tiling tiling = fit_tiles(shape, side, 2 * side, large_bytes <= capabilities.shared_memory_bytes,
                            capabilities.compute_units);
  tiling.side = side;
  tiling.tile_k = tile_k;
  if (std::max(tiling.tile_m, tiling.tile_n) < 8 * side) {
    tiling.part_m = tiling.tile_m / 2;
    tiling.part_n = tiling.tile_n / 2;
  } else {
    tiling.part_m = tiling.tile_m == tiling.tile_n ? 4 * side : 2 * side;
    tiling.part_n = 2 * side;
  }
  tiling.group_size = (tiling.tile_m / tiling.part_m) * (tiling.tile_n / tiling.part_n) *
                      capabilities.subgroup_size;
  return tiling;
}

Tiling fma_tiling(const ProductShape& shape, at::ScalarType dtype,
                  const gpu::Capabilities& capabilities) {
  constexpr int64_t kUnit = 16;
  // With 64-bit elements a large tile would exhaust the registers and shared memory.
  const bool allow_large = c10::elementSize(dtype) <= 4;
  const int64_t step = dtype == at::kComplexDouble ? kUnit / 2 : kUnit;
  Tiling tiling = fit_tiles(shape, step, kUnit, allow_large, capabilities.compute_units);
  tiling.tile_k = step;
  tiling.part_m = std::max<int64_t>(4, tiling.tile_m / kUnit);
  tiling.part_n = std::max<int64_t>(4, tiling.tile_n / kUnit);
  tiling.group_size = (tiling.tile_m / tiling.part_m) * (tiling.tile_n / tiling.part_n);
  return tiling;
}

}  // namespace

int64_t Tiling::tiles(const ProductShape& shape) const {
  return shape.batches * ceil_div(shape.rows, tile_m) * ceil_div(shape.columns, tile_n);
}

int64_t cooperative_side(at::ScalarType dtype, const gpu::Capabilities& capabilities) {
  if (dtype == at::kHalf) {
    return capabilities.float16_matrix_side;
  }
  return dtype == at::kBFloat16 ? capabilities.bfloat16_matrix_side : 0;
}

bool is_worth_tiling(const ProductShape& shape) {
  constexpr int64_t kFewResults = 32;
  return shape.depth > 1 && std::min(shape.rows, shape.columns) > 1 &&
         shape.rows * shape.columns > kFewResults;
}

Tiling choose_tiling(const ProductShape& shape, at::ScalarType dtype,
                     const gpu::Capabilities& capabilities) {
  const int64_t side = cooperative_side(dtype, capabilities);
  return side > 0 ? cooperative_tiling(shape, side, capabilities)
                  : fma_tiling(shape, dtype, capabilities);
}

Split choose_split(int64_t depth, int64_t step, int64_t groups, int64_t wanted_groups) {
  constexpr int64_t kFewestSteps = 4;
  constexpr int64_t kShortestToSplit = 256;
  const int64_t chunks = std::min(wanted_groups / groups, depth / (kFewestSteps * step));
  if (chunks < 2 || depth < kShortestToSplit) {
    return {.chunks = 1, .chunk_depth = depth};
  }
  const int64_t chunk_depth = ceil_div(depth, chunks * step) * step;
  return {.chunks = ceil_div(depth, chunk_depth), .chunk_depth = chunk_depth};
}

}  // namespace torch_vk::ops
