#include "ops/resize/axis_map.h"

#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/elementwise/channels.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

constexpr int64_t kAxes = 3;

/// Null where an axis stays as it is.
using Maps = std::array<const AxisMap*, kAxes>;

/// Scales the weights to whole numbers of 16 bits, and returns their number of fraction bits.
int64_t to_fixed_point(std::vector<double>& weights) {
  constexpr int kMaxBits = 22;
  const double largest = std::ranges::max(weights);
  int bits = 0;
  while (bits < kMaxBits && std::round(std::ldexp(largest, bits + 1)) <= INT16_MAX) {
    ++bits;
  }
  for (double& weight : weights) {
    weight = std::round(std::ldexp(weight, bits));
  }
  return bits;
}

/// The rows of all maps, one after another, as axis_map.comp reads them.
struct Table {
  std::array<int64_t, kAxes> first_row{};
  int64_t mapped_axes = 0;
  std::vector<int64_t> starts{0};
  std::vector<int64_t> sources;
  std::vector<double> weights;

  explicit Table(const Maps& maps) {
    for (int64_t axis = 0; axis < kAxes; ++axis) {
      if (maps[axis] == nullptr) {
        continue;
      }
      mapped_axes |= 1 << axis;
      first_row[axis] = std::ssize(starts) - 1;
      for (int64_t position = 0; position < maps[axis]->size(); ++position) {
        for (const AxisMap::Tap& tap : maps[axis]->row(position)) {
          sources.push_back(tap.source);
          weights.push_back(tap.weight);
        }
        starts.push_back(std::ssize(sources));
      }
    }
  }

  bool is_weighted() const {
    return std::ranges::any_of(weights, [](double weight) { return weight != 1; });
  }
};

void run_pass(Table table, const at::Tensor& source, const at::Tensor& result) {
  const at::ScalarType dtype = result.scalar_type();
  Launch launch("ops/resize/axis_map.comp", dtype);
  at::Tensor weights;
  if (table.is_weighted()) {
    if (dtype == at::kByte) {
      launch.scalar("fraction_bits", to_fixed_point(table.weights));
    }
    weights = at::tensor(table.weights, result.options().dtype(widened(dtype)));
  }
  const int64_t first_source = std::ssize(table.starts);
  table.starts.insert(table.starts.end(), table.sources.begin(), table.sources.end());
  const at::Tensor positions = at::tensor(table.starts, result.options().dtype(at::kLong));

  launch.define("MAPPED_AXES", table.mapped_axes)
      .input("starts", positions, Describe::Address)
      .input("sources", View(positions).narrow(0, first_source, std::ssize(table.sources)),
             Describe::Address)
      .input("weights", weights, Describe::Address)
      .input("source", source, Describe::Strides)
      .output("result", result, Describe::Strides)
      .indices("first_row", table.first_row);
  run_over_channels(launch, result, {source});
}

}  // namespace

void AxisMap::add_tap(int64_t source, double weight) {
  source = std::clamp<int64_t>(source, 0, source_size_ - 1);
  if (!row(size() - 1).empty() && taps_.back().source == source) {
    taps_.back().weight += weight;
  } else {
    taps_.push_back({source, weight});
    ++ends_.back();
  }
}

AxisMap AxisMap::transposed() const {
  AxisMap result(size());
  result.taps_.resize(taps_.size());
  result.ends_.resize(source_size_);
  for (const Tap& tap : taps_) {
    ++result.ends_[tap.source];
  }
  // Each row begins empty at its start, and grows to its end.
  std::exclusive_scan(result.ends_.begin(), result.ends_.end(), result.ends_.begin(), int64_t{0});
  for (int64_t position = 0; position < size(); ++position) {
    for (const Tap& tap : row(position)) {
      result.taps_[result.ends_[tap.source]++] = {position, tap.weight};
    }
  }
  return result;
}

std::span<const AxisMap::Tap> AxisMap::row(int64_t position) const {
  return {taps_.begin() + (position == 0 ? 0 : ends_[position - 1]),
          taps_.begin() + ends_[position]};
}

int64_t AxisMap::widest_row() const {
  int64_t widest = 0;
  for (int64_t position = 0; position < size(); ++position) {
    widest = std::max<int64_t>(widest, std::ssize(row(position)));
  }
  return widest;
}

bool AxisMap::is_identity() const {
  bool same = size() == source_size_;
  for (int64_t position = 0; same && position < size(); ++position) {
    const std::span<const Tap> taps = row(position);
    same = taps.size() == 1 && taps[0].source == position && taps[0].weight == 1;
  }
  return same;
}

void apply_maps(std::span<const AxisMap> maps, const at::Tensor& source, const at::Tensor& result) {
  const at::ScalarType dtype = result.scalar_type();
  check_dtype(source, dtype);
  if (result.numel() == 0) {
    return;
  }
  Maps pending{};
  int64_t taps = 1;
  for (size_t i = 0; i < maps.size(); ++i) {
    if (!maps[i].is_identity()) {
      pending[kAxes - maps.size() + i] = &maps[i];
      taps *= std::min(maps[i].widest_row(), tuning().resize_max_fused_taps + 1);
    }
  }
  const bool separately = taps > (dtype == at::kByte ? 1 : tuning().resize_max_fused_taps);
  const int64_t outermost = std::ranges::find_if(pending, std::identity()) - pending.begin();
  at::Tensor current = source;
  for (int64_t axis = kAxes - 1; separately && axis > outermost; --axis) {
    Maps single{};
    single[axis] = std::exchange(pending[axis], nullptr);
    if (single[axis] == nullptr) {
      continue;
    }
    View::Extents shape(current.sizes());
    shape[current.dim() - kAxes + axis] = single[axis]->size();
    const at::Tensor next = allocate_tensor(shape, dtype == at::kByte ? dtype : widened(dtype),
                                            result.suggest_memory_format());
    run_pass(Table(single), current, next);
    current = next;
  }
  run_pass(Table(pending), current, result);
}

}  // namespace torch_vk::ops
