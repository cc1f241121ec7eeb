#pragma once

#include <optional>

#include "ops/flash/attention.h"
#include "ops/flash/layout.h"

namespace torch_vk::ops::flash {

/// What a tiled kernel sums.
enum class Pass : uint8_t { Forward, GradQuery, GradKey, GradValue, GradKeyAndValue };

constexpr bool holds_keys(Pass pass) { return pass != Pass::Forward && pass != Pass::GradQuery; }
/// Whether a pass has sums as wide as a key, and as a value.
constexpr bool sums_keys(Pass pass) { return pass != Pass::Forward && pass != Pass::GradValue; }
constexpr bool sums_values(Pass pass) { return pass != Pass::GradQuery && pass != Pass::GradKey; }

/// A workgroup holds `rows` of one sequence, and takes the other in steps of `tile`. It sums one of
/// `slices` slices of the features; see attention.glsl.
struct Tiling {
  std::optional<Layout> layout;  ///< none for the FMA loop
  int64_t rows = 0;
  int64_t own_rows = 0;  ///< of a thread
  int64_t tile = 0;
  int64_t stages = 1;
  int64_t workgroup_size = 0;
  int64_t slices = 1;
  int64_t key_head = 0;
  int64_t value_head = 0;
  int64_t key_sum = 0;
  int64_t value_sum = 0;

  void describe_to(Launch& launch) const;
};

Tiling choose_tiling(const Attention& attention, Pass pass);

/// The workgroups that a launch of `pass` has, unless keys are split.
int64_t count_workgroups(const Attention& attention, Pass pass, const Tiling& tiling);

/// The multiplications and additions of one score, in all slices.
int64_t terms_per_score(Pass pass, const Tiling& tiling);

}  // namespace torch_vk::ops::flash
