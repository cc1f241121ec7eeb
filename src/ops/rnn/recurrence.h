#pragma once

#include <algorithm>
#include <bit>

#include "kernel/launch.h"
#include "ops/rnn/sequence.h"

namespace torch_vk::ops {

/// The shared memory that the kernels of a recurrence need.
inline constexpr uint32_t kRecurrenceSharedBytes = 32 << 10;

/// How the products with the hidden weights, which no loop over time can avoid, are launched.
class Recurrence {
 public:
  enum class Route : uint8_t {
    Resident,  ///< a workgroup has all units of a sample, so it runs many steps in one launch
    Tiled,     ///< a launch a step, in which a workgroup multiplies for a few samples and units
    Separate,  ///< the GEMM engine multiplies, and a launch a step applies the gates
  };

  /// `depth` is the length of a row of the weights that a step reads.
  Recurrence(const RecurrentLayer& layer, int64_t depth, bool may_reside)
      : layer_(layer), doubles_(layer.dtype == at::kDouble) {
    const int64_t compute_units = tuning().compute_units;
    const int64_t weights = layer.directions * layer.gates * layer.hidden * depth;
    if (may_reside && layer.hidden <= kMostResidentUnits &&
        layer.batch * weights <= tuning().rnn_resident_reads * compute_units) {
      const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(layer.hidden)));
      route_ = Route::Resident;
      rows_ = 1;
      units_ = std::max(padded, kWorkgroupSize / lanes());
      return;
    }
    if (!doubles_ && layer.batch > rows_ && workgroups() >= 2 * compute_units) {
      rows_ *= 2;
    }
    if (row_tiles() > 2 && row_tiles() * weights > tuning().rnn_tiled_reads * compute_units) {
      route_ = Route::Separate;
      rows_ = 4;
      units_ = kWorkgroupSize / rows_;
    }
  }

  Route route() const { return route_; }
  int64_t steps_per_launch() const { return route_ == Route::Resident ? kMostResidentSteps : 1; }
  /// The threads that share a row of weights in the forward pass.
  int64_t lanes() const {
    const int64_t cache_line = doubles_ ? 4 : 8;
    return route_ == Route::Resident ? cache_line : kWorkgroupSize / units_;
  }

  /// `vector` says that all rows that are multiplied consist of aligned vectors of four.
  void run(Launch& launch, int64_t steps, bool vector) const {
    const bool multiplies = route_ != Route::Separate;
    const int64_t products = layer_.directions * layer_.batch * layer_.gates * layer_.hidden;
    launch.define("GATES", layer_.gates)
        .define("ROWS", rows_)
        .define("UNITS", units_)
        .define("RESIDENT", static_cast<int64_t>(route_ == Route::Resident))
        .define("MULTIPLIES", static_cast<int64_t>(multiplies))
        .define("VECTOR", static_cast<int64_t>(multiplies && vector))
        .divisors("tiles", {row_tiles(), unit_tiles()})
        .index("directions", layer_.directions)
        .index("batch", layer_.batch)
        .index("hidden", layer_.hidden)
        .index("steps", steps)
        .run_workgroups(workgroups(), kWorkgroupSize,
                        {multiplies ? steps * products * layer_.hidden : 0, Throughput::WideTiles});
  }

 private:
  // What the kernel's shared memory holds, and what a watchdog allows.
  static constexpr int64_t kMostResidentUnits = 128;
  static constexpr int64_t kMostResidentSteps = 256;

  int64_t row_tiles() const { return ceil_div(layer_.batch, rows_); }
  int64_t unit_tiles() const { return ceil_div(layer_.hidden, units_); }
  int64_t workgroups() const { return layer_.directions * row_tiles() * unit_tiles(); }

  const RecurrentLayer& layer_;
  bool doubles_;
  Route route_ = Route::Tiled;
  int64_t rows_ = 4;
  int64_t units_ = 16;
};

}  // namespace torch_vk::ops
