#include "ops/flash/tiling.h"

#include <algorithm>

#include "kernel/current_device.h"

namespace torch_vk::ops::flash {
namespace {

int64_t summed_features(Pass pass, const Tiling& tiling) {
  return (sums_keys(pass) ? tiling.key_sum : 0) + (sums_values(pass) ? tiling.value_sum : 0);
}

int64_t held_features(Pass pass, const Tiling& tiling) {
  return tiling.key_head + (sums_keys(pass) ? tiling.value_head : 0);
}

/// The widths, as multiples of `unit`.
Tiling sliced(const Attention& attention, Pass pass, int64_t unit, int64_t slice) {
  const int64_t key_units = ceil_div(attention.key.size(3), unit);
  const int64_t value_units = ceil_div(attention.value.size(3), unit);
  const int64_t widest =
      std::max(sums_keys(pass) ? key_units : 0, sums_values(pass) ? value_units : 0);
  Tiling tiling{.slices = ceil_div(widest, ceil_div(slice, unit))};
  tiling.key_sum = ceil_div(key_units, tiling.slices) * unit;
  tiling.value_sum = ceil_div(value_units, tiling.slices) * unit;
  tiling.key_head = sums_keys(pass) ? tiling.key_sum * tiling.slices : key_units * unit;
  // The forward pass reads only its slice of the values.
  tiling.value_head = tiling.value_sum * (pass == Pass::Forward ? 1 : tiling.slices);
  return tiling;
}

/// Whether a workgroup has so few steps that more workgroups at once beat larger tiles.
bool is_brief(const Attention& attention, Pass pass) {
  return attention.score_shape()[holds_keys(pass) ? 2 : 3] <= tuning().attention_brief_length;
}

/// What block_walk.glsl shares.
constexpr int64_t kWalkBytes = 32;

bool fits_shared_memory(int64_t bytes) {
  return bytes <= current_device().capabilities().shared_memory_bytes;
}

/// Chooses the sizes on matrix units.
class CooperativeTiling {
 public:
  CooperativeTiling(const Attention& attention, Pass pass, const Layout& layout)
      : pass_(pass),
        alters_scores_(attention.mask.defined() || attention.dropout > 0),
        layout_(layout),
        side_(layout.mma_size),
        threads_(current_device().capabilities().subgroup_size),
        // Each of the threads that share a row has whole fours of it.
        shortest_(std::max(side_, 4 * threads_ * layout.own_rows / side_)),
        tiling_(sliced(attention, pass, side_, slice_for(attention, pass))) {
    const bool brief = is_brief(attention, pass);
    const int64_t usual = std::max(shortest_, 2 * side_);
    tiling_.layout = layout;
    set_subgroups(tuning().attention_subgroups);
    // A thread fetches no more than four of a tile's statistics.
    const int64_t longest = std::max(
        shortest_, std::min(tuning().attention_tile_blocks * side_, 2 * tiling_.workgroup_size));
    // Rows are worth more than long tiles, since each block that is loaded serves them all.
    for (int64_t blocks = brief ? 1 : tuning().attention_row_blocks; blocks > 0; --blocks) {
      for (int64_t tile = brief ? std::min(usual, longest) : longest;
           tile >= std::min(usual, longest); tile /= 2) {
        if (takes(blocks, tile) && registers() <= tuning().attention_registers &&
            (blocks == 1 || count_workgroups(attention, pass, tiling_) >= tuning().compute_units)) {
          return;
        }
      }
    }
    // A wide head. With more subgroups, each has less to fetch.
    set_subgroups(2 * subgroups_);
    fits_ = takes(1, std::min(usual, longest)) || takes(1, shortest_);
  }

  std::optional<Tiling> result() const { return fits_ ? std::optional(tiling_) : std::nullopt; }

 private:
  /// Queries that are wider than a slice leave the forward pass less room for its sums.
  static int64_t slice_for(const Attention& attention, Pass pass) {
    const int64_t slice = tuning().attention_slice_features;
    return pass == Pass::Forward && attention.key.size(3) > slice ? slice / 2 : slice;
  }

  void set_subgroups(int64_t wanted) {
    subgroups_ = std::min(wanted, kWorkgroupSize / threads_);
    tiling_.workgroup_size = subgroups_ * threads_;
  }

  /// False if shared memory has no room.
  bool takes(int64_t row_blocks, int64_t tile) {
    tiling_.rows = subgroups_ * row_blocks * side_;
    tiling_.own_rows = row_blocks * layout_.own_rows;
    tiling_.tile = tile;
    tiling_.stages = pass_ == Pass::Forward ? 1 : tuning().attention_stages;
    if (!fits_shared_memory(bytes())) {
      tiling_.stages = 1;
    }
    return fits_shared_memory(bytes());
  }

  int64_t bytes() const {
    const int64_t line = (tiling_.key_head + tiling_.value_head + 16) * 2;
    const int64_t strips = subgroups_ * side_ * (side_ / 2 + 2) * 16;
    const int64_t staging = layout_.sum_elements ? 0 : subgroups_ * side_ * (side_ / 4 + 2) * 24;
    const int64_t lines = tiling_.stages * tiling_.tile;
    return std::max(lines * line, strips) + staging + lines * 8 + kWalkBytes;
  }

  /// A thread's words of held rows, sums, scores and the next tiles.
  int64_t registers() const {
    const int64_t halves = (sums_keys(pass_) ? 4 : 3) + (alters_scores_ ? 2 : 0);
    const int64_t scores = halves * tiling_.tile / 2;
    const int64_t row =
        held_features(pass_, tiling_) / 2 + summed_features(pass_, tiling_) + scores;
    const int64_t coming = tiling_.tile * (tiling_.key_head + tiling_.value_head) / 2;
    return (tiling_.rows * row + coming) / tiling_.workgroup_size;
  }

  Pass pass_;
  bool alters_scores_;
  const Layout& layout_;
  int64_t side_;
  int64_t threads_;
  int64_t shortest_;
  int64_t subgroups_ = 0;
  Tiling tiling_;
  bool fits_ = true;
};

Tiling fma_tiling(const Attention& attention, Pass pass) {
  constexpr int64_t kLanes = 8;
  constexpr int64_t kSmallest = 32;
  Tiling tiling = sliced(attention, pass, 4 * kLanes, tuning().attention_slice_features);
  tiling.own_rows = 4;
  tiling.rows = tuning().attention_fma_rows;
  tiling.tile = is_brief(attention, pass) ? kSmallest : tuning().attention_fma_tile;
  // At most: the weights, a slice of the streamed rows, and what the lanes of a row combine.
  const int64_t slice = std::max({tiling.key_sum, tiling.value_sum, int64_t{128}}) * 16;
  if (!fits_shared_memory((tiling.rows * (tiling.tile + 2 * kLanes) + slice) * 4 + kWalkBytes)) {
    tiling.tile = kSmallest;
  }
  tiling.workgroup_size = tiling.rows / tiling.own_rows * kLanes;
  return tiling;
}

}  // namespace

void Tiling::describe_to(Launch& launch) const {
  if (layout) {
    layout->describe_to(launch);
  } else {
    // Neighbouring threads then read the same words of either operand, which takes fewer cycles.
    launch.define("LANE_STRIDE", 2)
        .define("UNROLL_SLICES", static_cast<int64_t>(tuning().unroll_matrix_loops != 0));
  }
  launch.define("ROWS", rows)
      .define("OWN_ROWS", own_rows)
      .define("TILE", tile)
      .define("STAGES", stages)
      .define("SLICES", slices)
      .define("KEY_HEAD", key_head)
      .define("VALUE_HEAD", value_head)
      .define("KEY_SUM", key_sum)
      .define("VALUE_SUM", value_sum)
      .define("UNROLL", static_cast<int64_t>(!layout || tuning().unroll_matrix_loops != 0));
}

Tiling choose_tiling(const Attention& attention, Pass pass) {
  const std::optional<Layout> layout = matrix_layout(attention.query.scalar_type());
  const std::optional<Tiling> cooperative =
      layout ? CooperativeTiling(attention, pass, *layout).result() : std::nullopt;
  return cooperative ? *cooperative : fma_tiling(attention, pass);
}

int64_t count_workgroups(const Attention& attention, Pass pass, const Tiling& tiling) {
  const at::Tensor& held = holds_keys(pass) ? attention.key : attention.query;
  const int64_t tiles = ceil_div(held.size(2), tiling.rows) + attention.sequences();
  return held.size(0) * held.size(1) * tiles * tiling.slices;
}

int64_t terms_per_score(Pass pass, const Tiling& tiling) {
  return tiling.slices * (held_features(pass, tiling) + summed_features(pass, tiling));
}

}  // namespace torch_vk::ops::flash
