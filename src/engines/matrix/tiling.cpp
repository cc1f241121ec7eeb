#include "engines/matrix/tiling.h"

#include <c10/util/env.h>

#include <algorithm>

#include "kernel/current_device.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"

namespace torch_vk {
namespace {

// The points in gemm.comp's loop at which loads may start.
constexpr int64_t kBeforeMultiplying = 1;
constexpr int64_t kBeforeBarrier = 2;
constexpr int64_t kAfterBarrier = 3;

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

/// An entry of the table that is 0 leaves the choice to us.
int64_t entry_or(int64_t entry, int64_t ours) { return entry > 0 ? entry : ours; }

void take_tuned_sides(Tiling& tiling, int64_t smallest) {
  tiling.tile_m = std::max(smallest, entry_or(tuning().gemm_tile_rows, tiling.tile_m));
  tiling.tile_n = std::max(smallest, entry_or(tuning().gemm_tile_columns, tiling.tile_n));
}

/// Cuts the tile into parts that are as square as can be.
void choose_parts(Tiling& tiling, int64_t parts) {
  tiling.part_m = tiling.tile_m;
  tiling.part_n = tiling.tile_n;
  for (; parts > 1; parts /= 2) {
    (tiling.part_m > tiling.part_n ? tiling.part_m : tiling.part_n) /= 2;
  }
}

/// Takes a little from a tiling that the device has no room for.
void shrink(Tiling& tiling, int64_t step) {
  if (tiling.tile_k > 2 * step || (tiling.tile_k > step && tiling.stages < 2)) {
    tiling.tile_k /= 2;
  } else if (tiling.stages == 2) {
    tiling.stages = 1;
  } else {
    (tiling.tile_m > tiling.tile_n ? tiling.tile_m : tiling.tile_n) /= 2;
  }
}

/// Whether the threads can fetch a tile: a line at once, and no more than their registers hold.
bool can_fetch(const Tiling& tiling, int64_t element_bytes) {
  constexpr int64_t kMostBytes = 256;
  return std::max({tiling.tile_m, tiling.tile_n, tiling.tile_k}) <=
             tiling.width * tiling.workgroup_size &&
         (tiling.tile_m + tiling.tile_n) * tiling.tile_k * element_bytes <=
             kMostBytes * tiling.workgroup_size;
}

/// As cooperative.glsl lays it out.
int64_t cooperative_bytes(const Tiling& tiling, int64_t subgroups) {
  const int64_t tiles = tiling.stages * (tiling.bf16x3 ? 2 : 1) * (tiling.tile_m + tiling.tile_n) *
                        tiling.tile_k / tiling.width / tiling.mma_size;
  const int64_t strips = subgroups * (std::max(tiling.part_m, tiling.part_n) / 4 + 2);
  return 16 * tiling.mma_size * std::max(tiles + 1, strips);
}

int64_t bf16x3_mma_size() {
#ifdef TORCH_VK_TESTS
  // The software driver has no bfloat16 matrices, but float16 holds the parts of numbers near 1.
  if (c10::utils::check_env("TORCH_VK_TEST_FLOAT16_PARTS") == true) {
    return tuning().float16_mma_size;
  }
#endif
  return tuning().bfloat16_mma_size;
}

int64_t mma_size_for(at::ScalarType dtype, bool allowed) {
  switch (dtype) {
    case at::kHalf:
      return tuning().float16_mma_size;
    case at::kBFloat16:
      return tuning().bfloat16_mma_size;
    case at::kFloat:
      return allowed ? bf16x3_mma_size() : 0;
    case at::kChar:
      return allowed && tuning().int8_mma_depth > 0 ? tuning().float16_mma_size : 0;
    default:
      return 0;
  }
}

bool is_worth_bf16x3(const GemmShape& shape) {
  return std::min({shape.rows, shape.columns, shape.depth}) >= tuning().bf16x3_min_size &&
         shape.terms() >= tuning().large_terms;
}

bool is_skinny(const GemmShape& shape, int64_t mma_size) {
  return std::min(shape.rows, shape.columns) <= 4 * mma_size &&
         std::max(shape.rows, shape.columns) <= 8 * shape.depth;
}

/// Long tiles need fewer barriers, where registers can hold one on its way. Elsewhere a second
/// stage saves barriers instead.
void choose_pipeline(Tiling& tiling, const GemmShape& shape, bool plain) {
  const bool large = tiling.tile_m * tiling.tile_n > 32 * tiling.mma_size * tiling.mma_size;
  int64_t steps = 2;
  if (!tiling.bf16x3 && tuning().gemm_deep_tiles != 0) {
    const bool unchecked = plain && shape.depth % (4 * tiling.mma_depth) == 0;
    steps = tiling.skinny ? 8 : unchecked || !large ? 4 : 2;
    tiling.stages = steps == 2 ? 2 : 1;
    steps = fit_tile(ceil_div(shape.depth, tiling.mma_depth), 2, steps);
  }
  tiling.tile_k =
      std::max(tiling.mma_depth, entry_or(tuning().gemm_tile_depth, steps * tiling.mma_depth));
  tiling.stages = entry_or(tuning().gemm_mma_stages, std::max<int64_t>(tiling.stages, 1));
  // Loads start earlier where little arithmetic hides them, or where finding them takes long.
  const int64_t point = tiling.bf16x3 || tiling.skinny ? kBeforeBarrier
                        : plain                        ? kBeforeMultiplying
                                                       : kAfterBarrier;
  tiling.fetch_point = entry_or(tuning().gemm_fetch_point, point);
}

Tiling cooperative_tiling(const GemmShape& shape, at::ScalarType dtype, int64_t mma_size,
                          bool plain) {
  const gpu::Capabilities& device = current_device().capabilities();
  const int64_t subgroup = device.subgroup_size;
  Tiling tiling = fit_tiles(shape, mma_size, 2 * mma_size, /*allow_large=*/true);
  tiling.mma_size = mma_size;
  tiling.mma_depth = dtype == at::kChar ? tuning().int8_mma_depth : mma_size;
  tiling.bf16x3 = dtype == at::kFloat;
  tiling.width = mma_width_for(dtype, /*allowed=*/true);
  tiling.skinny = plain && is_skinny(shape, mma_size);
  if (tiling.skinny) {
    tiling.tile_m = tiling.tile_n = std::min(tiling.tile_m, tiling.tile_n);
  }
  // Patches are costly to fetch, so a narrow result takes tiles that are tall instead of wide.
  const Tiling tall{.tile_m = 16 * mma_size, .tile_n = 4 * mma_size};
  if (!plain && !tiling.bf16x3 && 2 * tiling.tile_m == tall.tile_m &&
      tiling.tile_n == tall.tile_n &&
      tall.tiles(shape) >= tuning().gemm_tall_tiles_per_unit * tuning().compute_units) {
    tiling.tile_m = tall.tile_m;
  }
  // Each thread stores four results of a strip.
  const int64_t least_part = std::max(mma_size, 4 * subgroup / mma_size);
  take_tuned_sides(tiling, least_part);
  choose_pipeline(tiling, shape, plain);
  // bf16x3 holds two parts of each operand in registers, so each subgroup takes half the sums.
  const int64_t most_results = (tiling.bf16x3 ? 8 : 16) * mma_size * mma_size;
  for (;; shrink(tiling, tiling.mma_depth)) {
    const int64_t results = tiling.tile_m * tiling.tile_n;
    const int64_t wanted = entry_or(ceil_div(tuning().gemm_workgroup_size, subgroup), 4);
    const int64_t subgroups = std::max(std::min(wanted, results / (least_part * least_part)),
                                       ceil_div(results, most_results));
    tiling.workgroup_size = subgroups * subgroup;
    choose_parts(tiling, subgroups);
    if (tiling.workgroup_size <= device.max_workgroup_size &&
        cooperative_bytes(tiling, subgroups) <= device.shared_memory_bytes &&
        can_fetch(tiling, static_cast<int64_t>(c10::elementSize(dtype)))) {
      return tiling;
    }
  }
}

Tiling fma_tiling(const GemmShape& shape, at::ScalarType dtype) {
  constexpr int64_t kUnit = 16;
  constexpr int64_t kWidth = 4;
  const auto bytes = static_cast<int64_t>(c10::elementSize(widened(dtype)));
  const int64_t step = dtype == at::kComplexDouble ? kUnit / 2 : kUnit;
  Tiling tiling = fit_tiles(shape, step, kUnit, /*allow_large=*/bytes <= 8);
  // Several smaller workgroups on a unit hide each other's barriers. With 64-bit elements the
  // registers hold few of them anyway, and a second stage does more.
  const bool square = tiling.tile_m == 8 * kUnit && tiling.tile_n == 8 * kUnit;
  const bool alone = square && bytes == 8;
  tiling.tile_n /= square && !alone ? 2 : 1;
  take_tuned_sides(tiling, kUnit);
  tiling.width = kWidth;
  tiling.stages = tuning().gemm_fma_stages == 1 && alone ? 2 : tuning().gemm_fma_stages;
  tiling.fetch_point = entry_or(tuning().gemm_fetch_point, kBeforeMultiplying);
  const int64_t depth = entry_or(tuning().gemm_tile_depth, alone ? step / 2 : step);
  tiling.tile_k = tiling.stages > 0 ? std::max(kWidth, depth) : kWidth;
  const int64_t most_results = tiling.stages == 0 || bytes > 8 ? 16 : 64;
  for (;; shrink(tiling, kWidth)) {
    const int64_t results = tiling.tile_m * tiling.tile_n;
    tiling.workgroup_size = std::clamp(entry_or(tuning().gemm_workgroup_size, kWorkgroupSize / 2),
                                       results / most_results, results / (kWidth * kWidth));
    choose_parts(tiling, tiling.workgroup_size);
    const int64_t shared =
        tiling.stages * tiling.tile_k * (tiling.tile_m + tiling.tile_n + 2 * kWidth) * bytes;
    if (tiling.workgroup_size <= kWorkgroupSize &&
        shared <= current_device().capabilities().shared_memory_bytes && can_fetch(tiling, bytes)) {
      return tiling;
    }
  }
}

}  // namespace

int64_t Tiling::tiles(const GemmShape& shape) const {
  return shape.batches * ceil_div(shape.rows, tile_m) * ceil_div(shape.columns, tile_n);
}

int64_t mma_width_for(at::ScalarType dtype, bool allowed) {
  if (mma_size_for(dtype, allowed) == 0) {
    return 0;
  }
  return dtype == at::kChar ? std::min<int64_t>(16, tuning().int8_mma_depth) : 8;
}

bool is_worth_tiling(const GemmShape& shape) {
  return shape.depth > 1 && std::min(shape.rows, shape.columns) > 1 &&
         shape.rows * shape.columns > tuning().gemm_untiled_results;
}

Tiling choose_tiling(const GemmShape& shape, at::ScalarType dtype, bool allowed, bool plain) {
  const int64_t mma_size =
      mma_size_for(dtype, allowed && (dtype != at::kFloat || is_worth_bf16x3(shape)));
  return mma_size > 0 ? cooperative_tiling(shape, dtype, mma_size, plain)
                      : fma_tiling(shape, dtype);
}

}  // namespace torch_vk
