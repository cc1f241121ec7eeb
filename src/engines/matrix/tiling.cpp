#include "engines/matrix/tiling.h"

#include <c10/util/env.h>

#include <algorithm>

#include "kernel/current_device.h"
#include "kernel/launch.h"

namespace torch_vk {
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

/// How many workgroups a product can employ.
int64_t most_workgroups(const GemmShape& shape, const Tiling& tiling) {
  return tiling.tiles(shape) * std::max<int64_t>(1, shape.depth / tuning().split_k_long_chunk);
}

/// Tiles of up to 4 units a side, or 8 if large ones are allowed and fill the device.
Tiling fit_tiles(const GemmShape& shape, int64_t unit, int64_t smallest, bool allow_large) {
  const int64_t medium = 4 * unit;
  const int64_t largest = allow_large && tuning().gemm_large_tiles != 0 ? 2 * medium : medium;
  Tiling tiling{.tile_m = fit_tile(shape.rows, smallest, largest),
                .tile_n = fit_tile(shape.columns, smallest, largest)};
  for (int64_t* tile : {&tiling.tile_n, &tiling.tile_m}) {
    if (most_workgroups(shape, tiling) < tuning().compute_units) {
      *tile = std::min(*tile, medium);
    }
  }
  return tiling;
}

/// Every thread must get a vector of the narrowest tile. Beyond that, only small tiles go deep:
/// shared memory limits how many workgroups run.
int64_t cooperative_depth(int64_t units, int64_t mma_size, bool bf16x3) {
  const bool deep = units <= 4 && !bf16x3 && tuning().gemm_deep_tiles != 0;
  return std::max((deep ? 4 : 2) * mma_size,
                  16 * int64_t{current_device().capabilities().subgroup_size} / mma_size);
}

/// Whether there is room for two padded tiles, whose rows are given in cooperative matrices. The
/// strips of results need no more.
bool fits_shared_memory(int64_t units_m, int64_t units_n, int64_t mma_size, bool bf16x3) {
  const int64_t depth = (bf16x3 ? 2 : 1) * cooperative_depth(units_m, mma_size, bf16x3);
  const auto bytes = [depth](int64_t rows) {
    return 2 * (rows * depth + 8 * std::max(rows, depth));
  };
  return bytes(units_m * mma_size) + bytes(units_n * mma_size) <=
         current_device().capabilities().shared_memory_bytes;
}

int64_t bf16x3_mma_size() {
  int64_t mma_size = tuning().bfloat16_mma_size;
#ifdef TORCH_VK_TESTS
  // The software driver has no bfloat16 matrices, but float16 holds the parts of numbers near 1.
  if (c10::utils::check_env("TORCH_VK_TEST_FLOAT16_PARTS") == true) {
    mma_size = tuning().float16_mma_size;
  }
#endif
  return mma_size > 0 && fits_shared_memory(4, 4, mma_size, /*bf16x3=*/true) ? mma_size : 0;
}

bool is_worth_bf16x3(const GemmShape& shape) {
  return std::min({shape.rows, shape.columns, shape.depth}) >= tuning().bf16x3_min_size &&
         shape.terms() >= tuning().large_terms;
}

/// Whether a tile of 8 x 4 units should be twice as tall. With few columns, as in a network's early
/// layers, that is the only way to multiply as much between barriers as a square tile does.
bool is_worth_doubling(const GemmShape& shape, const Tiling& tiling) {
  const int64_t mma_size = tiling.mma_size;
  return tiling.tile_m == 8 * mma_size && tiling.tile_n == 4 * mma_size &&
         fit_tile(shape.rows, 8 * mma_size, 16 * mma_size) > tiling.tile_m &&
         most_workgroups(shape, tiling) >= 4 * tuning().compute_units &&
         fits_shared_memory(16, 4, mma_size, tiling.bf16x3);
}

/// Shares a tile among subgroups, in parts that are as square as can be.
void choose_parts(Tiling& tiling, int64_t subgroup_size) {
  const int64_t results = tiling.tile_m * tiling.tile_n;
  // bf16x3 holds two parts of each operand in registers, so each subgroup takes half the sums.
  const bool crowded = tiling.bf16x3 && results >= 32 * tiling.mma_size * tiling.mma_size;
  const int64_t subgroups = crowded ? 8 : 4;
  tiling.workgroup_size = subgroups * subgroup_size;
  tiling.part_m = tiling.tile_m;
  tiling.part_n = tiling.tile_n;
  while (subgroups * tiling.part_m * tiling.part_n > results) {
    (tiling.part_m > tiling.part_n ? tiling.part_m : tiling.part_n) /= 2;
  }
}

Tiling cooperative_tiling(const GemmShape& shape, int64_t mma_size, bool bf16x3) {
  const bool allow_large = fits_shared_memory(8, 8, mma_size, bf16x3);
  Tiling tiling = fit_tiles(shape, mma_size, 2 * mma_size, allow_large);
  tiling.mma_size = mma_size;
  tiling.bf16x3 = bf16x3;
  if (is_worth_doubling(shape, tiling)) {
    tiling.tile_m *= 2;
  }
  const int64_t units = std::max(tiling.tile_m, tiling.tile_n) / mma_size;
  tiling.tile_k = cooperative_depth(units, mma_size, bf16x3);
  choose_parts(tiling, current_device().capabilities().subgroup_size);
  return tiling;
}

Tiling fma_tiling(const GemmShape& shape, at::ScalarType dtype) {
  constexpr int64_t kUnit = 16;
  // With 64-bit elements a large tile would exhaust the registers and shared memory.
  const bool allow_large = c10::elementSize(dtype) <= 4;
  const int64_t step = dtype == at::kComplexDouble ? kUnit / 2 : kUnit;
  Tiling tiling = fit_tiles(shape, step, kUnit, allow_large);
  tiling.tile_k = step;
  tiling.part_m = std::max<int64_t>(4, tiling.tile_m / kUnit);
  tiling.part_n = std::max<int64_t>(4, tiling.tile_n / kUnit);
  tiling.workgroup_size = (tiling.tile_m / tiling.part_m) * (tiling.tile_n / tiling.part_n);
  return tiling;
}

/// How many workgroups of this size keep the device busy.
int64_t wanted_workgroups(int64_t workgroup_size) {
  return tuning().compute_units * std::min(tuning().gemm_max_workgroups_per_unit,
                                           tuning().gemm_threads_per_unit / workgroup_size);
}

/// Up to `chunks` chunks that are multiples of `step`.
SplitK split_into(int64_t chunks, int64_t depth, int64_t step) {
  chunks = std::min(chunks, depth / (tuning().split_k_min_steps * step));
  if (chunks < 2 || depth < tuning().split_k_min_depth) {
    return {.chunks = 1, .chunk_depth = depth};
  }
  const int64_t chunk_depth = ceil_div(depth, chunks * step) * step;
  return {.chunks = ceil_div(depth, chunk_depth), .chunk_depth = chunk_depth};
}

/// Workgroups run in rounds, and a few too many cost a whole round. This tries the splits that fill
/// one round, two rounds and so on.
SplitK balanced_split(int64_t depth, int64_t step, int64_t tiles, int64_t workgroups_in_round) {
  constexpr int64_t kMostRounds = 8;
  const auto cost = [&](SplitK split) {
    return ceil_div(tiles * split.chunks, workgroups_in_round) *
           (split.chunk_depth + tuning().split_k_tile_cost +
            (split.chunks > 1 ? tuning().split_k_partial_cost : 0));
  };
  SplitK best = split_into(1, depth, step);
  for (int64_t rounds = 1; rounds <= kMostRounds; ++rounds) {
    best = std::ranges::min(best, split_into(rounds * workgroups_in_round / tiles, depth, step), {},
                            cost);
  }
  return best;
}

}  // namespace

int64_t Tiling::tiles(const GemmShape& shape) const {
  return shape.batches * ceil_div(shape.rows, tile_m) * ceil_div(shape.columns, tile_n);
}

int64_t mma_size_for(at::ScalarType dtype, bool allow_bf16x3) {
  switch (dtype) {
    case at::kHalf:
      return tuning().float16_mma_size;
    case at::kBFloat16:
      return tuning().bfloat16_mma_size;
    case at::kFloat:
      return allow_bf16x3 ? bf16x3_mma_size() : 0;
    default:
      return 0;
  }
}

bool is_worth_tiling(const GemmShape& shape) {
  return shape.depth > 1 && std::min(shape.rows, shape.columns) > 1 &&
         shape.rows * shape.columns > tuning().gemm_untiled_results;
}

Tiling choose_tiling(const GemmShape& shape, at::ScalarType dtype, bool allow_bf16x3) {
  const int64_t mma_size = mma_size_for(dtype, allow_bf16x3 && is_worth_bf16x3(shape));
  return mma_size > 0 ? cooperative_tiling(shape, mma_size, dtype == at::kFloat)
                      : fma_tiling(shape, dtype);
}

SplitK choose_split_k(const GemmShape& shape, const Tiling& tiling) {
  // Large parts need so many registers that a unit holds half as many threads, and the matrix units
  // finish 16-bit chunks so soon that more of them do not pay for their partial sums.
  const bool half = tiling.mma_size > 0 && (!tiling.bf16x3 || tiling.part_m > 2 * tiling.mma_size);
  const int64_t wanted = wanted_workgroups(tiling.workgroup_size) / (half ? 2 : 1);
  const int64_t tiles = tiling.tiles(shape);
  return tiling.bf16x3 ? balanced_split(shape.depth, tiling.tile_k, tiles, wanted)
                       : split_into(wanted / tiles, shape.depth, tiling.tile_k);
}

SplitK choose_split_k(int64_t depth, int64_t step, int64_t workgroups) {
  return split_into(4 * wanted_workgroups(kWorkgroupSize) / workgroups, depth, step);
}

}  // namespace torch_vk
