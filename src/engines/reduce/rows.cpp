#include "engines/reduce/rows.h"

#include <algorithm>
#include <bit>

#include "engines/elementwise/operands.h"
#include "engines/elementwise/sweep.h"
#include "kernel/current_device.h"

namespace torch_vk {
namespace {

int64_t vector_width(const View& result, std::initializer_list<View> inputs) {
  const auto is_aligned = [](const View& tensor) {
    return !tensor.defined() || tensor.address % (kVectorWidth * tensor.element_size()) == 0;
  };
  const bool wide = result.sizes[2] == 1 && result.numel() >= tuning().min_vectorized_elements &&
                    result.sizes[1] % kVectorWidth == 0 && is_aligned(result) &&
                    std::ranges::all_of(inputs, is_aligned);
  return wide ? kVectorWidth : 1;
}

/// With larger teams fewer long rows are under way at once, and each stays in the cache for its
/// next pass.
int64_t threads_for_row(int64_t vectors, int64_t spacing) {
  const int64_t threads = std::min<int64_t>(tuning().long_row_threads,
                                            current_device().capabilities().max_workgroup_size);
  return spacing == 1 && vectors > threads * tuning().loads_in_flight ? threads : kWorkgroupSize;
}

}  // namespace

Rows::Rows(const View& result, std::initializer_list<View> inputs)
    : result_(result.address),
      count_(result.sizes[0] * result.sizes[2]),
      length_(result.sizes[1]),
      spacing_(result.sizes[2]),
      width_(vector_width(result, inputs)),
      teams_(count_, vectors(), /*strided=*/spacing_ > 1, tuning().team_elements_per_thread,
             threads_for_row(vectors(), spacing_)) {
  for (const View& input : inputs) {
    inputs_.push_back(input.address);
  }
  const int64_t held = tuning().team_held_vectors;
  holds_ = held > 0 && teams_.size() <= kWorkgroupSize && vectors() <= held * teams_.size();
  slots_ = holds_ ? held : tuning().loads_in_flight;
}

int64_t Rows::sum_columns() {
  // As few slots as hold a row, since each costs the registers of four vectors.
  const auto slots = static_cast<int64_t>(std::bit_ceil(
      static_cast<uint64_t>(std::max<int64_t>(2, ceil_div(vectors(), kWorkgroupSize)))));
  if (width_ == 1 || count_ == 0 || length_ == 0 || slots > tuning().column_sum_vectors) {
    return 0;
  }
  slots_ = slots;
  holds_ = true;
  teams_ = Teams(count_, vectors(), /*strided=*/false, slots, kWorkgroupSize);
  constexpr int64_t kMaxRowsPerTeam = 4096;  // bounds the rounding error of a running sum
  const int64_t to_fill =
      ceil_div(tuning().column_sum_slots_per_unit * tuning().compute_units, slots);
  const int64_t turns = std::min(ceil_div(teams_.workgroups(), to_fill), kMaxRowsPerTeam);
  summing_workgroups_ = ceil_div(teams_.workgroups(), turns);
  return summing_workgroups_;
}

void Rows::run(Launch& launch) const {
  constexpr int64_t kLineElements = 64;  // whole cache lines in any dtype
  const bool long_rows = spacing_ == 1 && teams_.size() >= kWorkgroupSize;
  teams_.bind(launch)
      .define("WIDTH", width_)
      .define("SLOTS", slots_)
      .define("HOLDS_ROW", static_cast<int64_t>(holds_))
      .index("line_mask", long_rows ? kLineElements - 1 : 0)
      .index("rows", count_)
      .index("row_length", length_)
      .divisors("spacing", spacing_);
  if (summing_workgroups_ > 0) {
    launch.index("workgroups", summing_workgroups_)
        .run_workgroups(summing_workgroups_, kWorkgroupSize, Work{});
    return;
  }
  bind_sweep(launch, teams_.workgroups(), {inputs_.data(), inputs_.size()}, result_);
  launch.run_workgroups(teams_.workgroups(), teams_.workgroup_size());
}

}  // namespace torch_vk
