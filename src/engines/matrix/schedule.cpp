#include "engines/matrix/schedule.h"

#include <algorithm>

#include "kernel/launch.h"

namespace torch_vk {
namespace {

constexpr int64_t kMostRounds = 8;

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

int64_t workgroups_in_round(const Tiling& tiling) {
  // Long tiles and large parts need so many registers that a unit holds half as many threads.
  const bool half = tiling.mma_size > 0 && (!tiling.bf16x3 || tiling.part_m > 2 * tiling.mma_size);
  return std::max<int64_t>(1, wanted_workgroups(tiling.workgroup_size) / (half ? 2 : 1));
}

/// A split, and its time in units of one term of 16 bits on matrix units.
struct Plan {
  SplitK split;
  int64_t cost;
};

/// Tries the splits that fill one round, two rounds and so on.
Plan best_plan(int64_t tiles, int64_t depth, const Tiling& tiling) {
  const int64_t round = workgroups_in_round(tiling);
  const int64_t term_cost = tiling.mma_size == 0 ? 8 : tiling.bf16x3 ? 3 : 1;
  const auto plan = [&](int64_t chunks) {
    const SplitK split = split_into(chunks, depth, tiling.tile_k);
    const int64_t workgroups = tiles * split.chunks;
    // Launching the kernel that adds the partial sums costs as much as a third of a round of them.
    const int64_t partials = split.chunks > 1 ? workgroups + round / 3 : 0;
    const int64_t tile_cost = term_cost * split.chunk_depth + tuning().split_k_tile_cost;
    return Plan{split, ceil_div(workgroups, round) * tile_cost +
                           tuning().split_k_partial_cost * partials / round};
  };
  Plan best = plan(1);
  for (int64_t rounds = 1; rounds <= kMostRounds && depth >= tuning().split_k_min_depth; ++rounds) {
    if (rounds * round >= 2 * tiles) {
      best = std::ranges::min(best, plan(rounds * round / tiles), {}, &Plan::cost);
    }
  }
  return best;
}

}  // namespace

SplitK choose_split_k(const GemmShape& shape, const Tiling& tiling) {
  const int64_t tiles = tiling.tiles(shape);
  if (tuning().gemm_chunks > 0 || (tiling.skinny && tiles >= tuning().compute_units)) {
    return split_into(tuning().gemm_chunks, shape.depth, tiling.tile_k);
  }
  return best_plan(tiles, shape.depth, tiling).split;
}

SplitK choose_split_k(int64_t depth, int64_t step, int64_t workgroups) {
  return split_into(4 * wanted_workgroups(kWorkgroupSize) / workgroups, depth, step);
}

int64_t choose_cut(const GemmShape& shape, const Tiling& tiling, bool by_rows) {
  const int64_t round = workgroups_in_round(tiling);
  const int64_t tiles = tiling.tiles(shape);
  if (tuning().gemm_cut_gain_percent == 0 || tuning().gemm_chunks > 0 || tiling.skinny ||
      3 * tiles < round || tiles > kMostRounds * round) {
    return 0;
  }
  const int64_t side = by_rows ? tiling.tile_m : tiling.tile_n;
  const int64_t lines = ceil_div(by_rows ? shape.rows : shape.columns, side);
  const int64_t tiles_in_line = tiles / lines;
  const auto cost = [&](int64_t count) {
    return best_plan(count * tiles_in_line, shape.depth, tiling).cost;
  };
  int64_t least = cost(lines) * (100 - tuning().gemm_cut_gain_percent) / 100;
  int64_t best = 0;
  for (int64_t chunks = 1; chunks <= 3; ++chunks) {
    const int64_t first = tiles * chunks / round * round / (chunks * tiles_in_line);
    if (first > 0 && first < lines && cost(first) + cost(lines - first) < least) {
      least = cost(first) + cost(lines - first);
      best = first;
    }
  }
  return best * side;
}

}  // namespace torch_vk
