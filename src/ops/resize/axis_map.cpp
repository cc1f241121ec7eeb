#include "ops/resize/axis_map.h"

#include <algorithm>
#include <array>

#include "backend/allocator.h"
#include "engines/elementwise/channels.h"
#include "engines/elementwise/operands.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

constexpr int64_t kAxes = 3;
constexpr std::array<Literal, kAxes> kRows = {"rows0", "rows1", "rows2"};
constexpr std::array<Literal, kAxes> kWeights = {"weights0", "weights1", "weights2"};

/// Null where an axis stays as it is.
using Maps = std::array<const AxisMap*, kAxes>;

View last_as_channels(View view) {
  std::rotate(view.sizes.begin() + 1, view.sizes.end() - 1, view.sizes.end());
  std::rotate(view.strides.begin() + 1, view.strides.end() - 1, view.strides.end());
  return view;
}

void run_pass(Maps maps, View source, View result) {
  // Neighbours along a dense axis without a map share their taps, just as channels do.
  if (maps.back() == nullptr && result.rank() > kAxes && result.strides.back() == 1 &&
      result.sizes.back() % kVectorWidth == 0) {
    std::rotate(maps.begin(), maps.end() - 1, maps.end());
    source = last_as_channels(source);
    result = last_as_channels(result);
  }
  Launch launch("ops/resize/axis_map.comp", result.dtype);
  for (int64_t axis = 0; axis < kAxes; ++axis) {
    if (const AxisMap* map = maps[axis]) {
      launch.input(kRows[axis], map->rows, Describe::Address)
          .input(kWeights[axis], map->weights, Describe::Address);
      if (map->fraction_bits > 0) {
        launch.scalar("fraction_bits", map->fraction_bits);
      }
    }
  }
  launch.input("source", source, Describe::Strides).output("result", result, Describe::Strides);
  run_over_channels(launch, result, {source});
}

}  // namespace

void apply_maps(std::span<const AxisMap> maps, const at::Tensor& source, const at::Tensor& result) {
  const at::ScalarType dtype = result.scalar_type();
  Maps pending{};
  c10::SmallVector<int64_t, kAxes> order;
  int64_t taps = 1;
  bool in_fixed_point = false;
  for (int64_t back = 1; back <= std::ssize(maps); ++back) {
    if (const AxisMap& map = maps.end()[-back]; map.rows.defined()) {
      pending[kAxes - back] = &map;
      order.push_back(kAxes - back);
      taps *= std::min(map.width, tuning().resize_max_fused_taps + 1);
      in_fixed_point = map.fraction_bits > 0;
    }
  }
  // The last axis is the slowest to resize, so its turn comes when there is least to read.
  if (!in_fixed_point && result.numel() < source.numel()) {
    std::ranges::reverse(order);
  }
  const bool separately = in_fixed_point || taps > tuning().resize_max_fused_taps;
  at::Tensor current = source;
  for (size_t turn = 0; separately && turn + 1 < order.size(); ++turn) {
    const int64_t axis = order[turn];
    Maps single{};
    std::swap(single[axis], pending[axis]);
    View::Extents shape(current.sizes());
    shape[current.dim() - kAxes + axis] = single[axis]->rows.size(0);
    const at::Tensor next = allocate_tensor(shape, dtype == at::kByte ? dtype : widened(dtype),
                                            result.suggest_memory_format());
    run_pass(single, current, next);
    current = next;
  }
  run_pass(pending, current, result);
}

}  // namespace torch_vk::ops
