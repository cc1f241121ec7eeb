#include "ops/matrix/tiling.h"

#include <c10/util/env.h>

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

/// How many workgroups a product can employ. A split costs a pass over the partial sums, so only
/// long chunks count.
int64_t most_groups(const ProductShape& shape, const Tiling& tiling) {
  constexpr int64_t kLongChunk = 1024;
  return tiling.tiles(shape) * std::max<int64_t>(1, shape.depth / kLongChunk);
}

/// Tiles of up to 4 units a side, or 8 if large ones are allowed and fill the device.
Tiling fit_tiles(const ProductShape& shape, int64_t unit, int64_t smallest, bool allow_large,
                 int64_t compute_units) {
  const int64_t medium = 4 * unit;
  const int64_t largest = allow_large ? 2 * medium : medium;
  Tiling tiling{.tile_m = fit_tile(shape.rows, smallest, largest),
                .tile_n = fit_tile(shape.columns, smallest, largest)};
  for (int64_t* tile : {&tiling.tile_n, &tiling.tile_m}) {
    if (most_groups(shape, tiling) < compute_units) {
      *tile = std::min(*tile, medium);
    }
  }
  return tiling;
}

/// Every thread must get a packet of the narrowest tile. Beyond that, only small tiles go deep:
/// shared memory limits how many workgroups run, and a software driver is slow to compile loads.
int64_t cooperative_depth(int64_t units, int64_t side, bool decomposed,
                          const gpu::Capabilities& capabilities) {
  const bool deep = units <= 4 && !decomposed && !capabilities.software;
  return std::max((deep ? 4 : 2) * side, 16 * int64_t{capabilities.subgroup_size} / side);
}

/// Whether there is room for two padded tiles, whose rows are given in units of `side`. The strips
/// of results need no more.
bool fits_shared_memory(int64_t units_m, int64_t units_n, int64_t side, bool decomposed,
                        const gpu::Capabilities& capabilities) {
  const int64_t depth =
      (decomposed ? 2 : 1) * cooperative_depth(units_m, side, decomposed, capabilities);
  const auto bytes = [depth](int64_t rows) {
    return 2 * (rows * depth + 8 * std::max(rows, depth));
  };
  return bytes(units_m * side) + bytes(units_n * side) <= capabilities.shared_memory_bytes;
}

int64_t decomposed_side(const gpu::Capabilities& capabilities) {
  int64_t side = capabilities.bfloat16_matrix_side;
#ifdef TORCH_VK_TESTS
  // The software driver has no bfloat16 matrices, but float16 holds the parts of numbers near 1.
  if (capabilities.software && c10::utils::check_env("TORCH_VK_TEST_FLOAT16_PARTS") == true) {
    side = capabilities.float16_matrix_side;
  }
#endif
  return side > 0 && fits_shared_memory(4, 4, side, /*decomposed=*/true, capabilities) ? side : 0;
}

bool is_worth_decomposing(const ProductShape& shape, const gpu::Capabilities& capabilities) {
  constexpr int64_t kShortestSide = 24;
  return std::min({shape.rows, shape.columns, shape.depth}) >= kShortestSide &&
         is_large(shape.terms(), capabilities);
}

/// Whether a tile of 8 x 4 units should be twice as tall. With few columns, as in a network's early
/// layers, that is the only way to multiply as much between barriers as a square tile does.
bool is_worth_doubling(const ProductShape& shape, const Tiling& tiling,
                       const gpu::Capabilities& capabilities) {
  const int64_t side = tiling.side;
  return tiling.tile_m == 8 * side && tiling.tile_n == 4 * side &&
         fit_tile(shape.rows, 8 * side, 16 * side) > tiling.tile_m &&
         most_groups(shape, tiling) >= 4 * int64_t{capabilities.compute_units} &&
         fits_shared_memory(16, 4, side, tiling.decomposed, capabilities);
}

/// Shares a tile among subgroups, in parts that are as square as can be.
void choose_parts(Tiling& tiling, int64_t subgroup_size) {
  const int64_t results = tiling.tile_m * tiling.tile_n;
  // Twice the operands leave registers for half the sums.
  const bool crowded = tiling.decomposed && results >= 32 * tiling.side * tiling.side;
  const int64_t subgroups = crowded ? 8 : 4;
  tiling.group_size = subgroups * subgroup_size;
  tiling.part_m = tiling.tile_m;
  tiling.part_n = tiling.tile_n;
  while (subgroups * tiling.part_m * tiling.part_n > results) {
    (tiling.part_m > tiling.part_n ? tiling.part_m : tiling.part_n) /= 2;
  }
}

Tiling cooperative_tiling(const ProductShape& shape, int64_t side, bool decomposed,
                          const gpu::Capabilities& capabilities) {
  const bool allow_large = fits_shared_memory(8, 8, side, decomposed, capabilities);
  Tiling tiling = fit_tiles(shape, side, 2 * side, allow_large, capabilities.compute_units);
  tiling.side = side;
  tiling.decomposed = decomposed;
  if (is_worth_doubling(shape, tiling, capabilities)) {
    tiling.tile_m *= 2;
  }
  const int64_t units = std::max(tiling.tile_m, tiling.tile_n) / side;
  tiling.tile_k = cooperative_depth(units, side, decomposed, capabilities);
  choose_parts(tiling, capabilities.subgroup_size);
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

/// How many workgroups of this size keep the device busy.
int64_t wanted_groups(const gpu::Capabilities& capabilities, int64_t group_size) {
  constexpr int64_t kThreadsPerUnit = 512;
  return capabilities.compute_units * (capabilities.software ? 2 : kThreadsPerUnit / group_size);
}

/// Up to `chunks` chunks that are multiples of `step`.
Split split_into(int64_t chunks, int64_t depth, int64_t step) {
  constexpr int64_t kFewestSteps = 4;
  constexpr int64_t kShortestToSplit = 256;
  chunks = std::min(chunks, depth / (kFewestSteps * step));
  if (chunks < 2 || depth < kShortestToSplit) {
    return {.chunks = 1, .chunk_depth = depth};
  }
  const int64_t chunk_depth = ceil_div(depth, chunks * step) * step;
  return {.chunks = ceil_div(depth, chunk_depth), .chunk_depth = chunk_depth};
}

/// Workgroups run in rounds, and a few too many cost a whole round. This tries the splits that fill
/// one round, two rounds and so on.
Split balanced_split(int64_t depth, int64_t step, int64_t tiles, int64_t groups_in_round) {
  constexpr int64_t kMostRounds = 8;
  // What it costs to start and store a tile, and to add up its partial sums, in units of k.
  constexpr int64_t kTileCost = 96;
  constexpr int64_t kPartialCost = 128;
  const auto cost = [&](Split split) {
    return ceil_div(tiles * split.chunks, groups_in_round) *
           (split.chunk_depth + kTileCost + (split.chunks > 1 ? kPartialCost : 0));
  };
  Split best = split_into(1, depth, step);
  for (int64_t rounds = 1; rounds <= kMostRounds; ++rounds) {
    best =
        std::ranges::min(best, split_into(rounds * groups_in_round / tiles, depth, step), {}, cost);
  }
  return best;
}

}  // namespace

int64_t Tiling::tiles(const ProductShape& shape) const {
  return shape.batches * ceil_div(shape.rows, tile_m) * ceil_div(shape.columns, tile_n);
}

int64_t cooperative_side(at::ScalarType dtype, const gpu::Capabilities& capabilities,
                         bool may_decompose) {
  switch (dtype) {
    case at::kHalf:
      return capabilities.float16_matrix_side;
    case at::kBFloat16:
      return capabilities.bfloat16_matrix_side;
    case at::kFloat:
      return may_decompose ? decomposed_side(capabilities) : 0;
    default:
      return 0;
  }
}

bool is_large(int64_t terms, const gpu::Capabilities& capabilities) {
  return terms >= int64_t{1} << (capabilities.software ? 16 : 26);
}

bool is_worth_tiling(const ProductShape& shape) {
  constexpr int64_t kFewResults = 32;
  return shape.depth > 1 && std::min(shape.rows, shape.columns) > 1 &&
         shape.rows * shape.columns > kFewResults;
}

Tiling choose_tiling(const ProductShape& shape, at::ScalarType dtype, bool may_decompose,
                     const gpu::Capabilities& capabilities) {
  const int64_t side = cooperative_side(dtype, capabilities,
                                        may_decompose && is_worth_decomposing(shape, capabilities));
  return side > 0 ? cooperative_tiling(shape, side, dtype == at::kFloat, capabilities)
                  : fma_tiling(shape, dtype, capabilities);
}

Split choose_split(const ProductShape& shape, const Tiling& tiling,
                   const gpu::Capabilities& capabilities) {
  // Large parts need so many registers that a unit holds half as many threads, and the matrix units
  // finish 16-bit chunks so soon that more of them do not pay for their partial sums.
  const bool half = tiling.side > 0 && (!tiling.decomposed || tiling.part_m > 2 * tiling.side);
  const int64_t wanted = wanted_groups(capabilities, tiling.group_size) / (half ? 2 : 1);
  const int64_t tiles = tiling.tiles(shape);
  return tiling.decomposed ? balanced_split(shape.depth, tiling.tile_k, tiles, wanted)
                           : split_into(wanted / tiles, shape.depth, tiling.tile_k);
}

Split choose_split(int64_t depth, int64_t step, int64_t groups,
                   const gpu::Capabilities& capabilities) {
  return split_into(4 * wanted_groups(capabilities, kGroupSize) / groups, depth, step);
}

}  // namespace torch_vk::ops
