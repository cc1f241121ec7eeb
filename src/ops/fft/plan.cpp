#include "ops/fft/plan.h"

#include <algorithm>
#include <bit>

#include "kernel/current_device.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

using Factors = c10::SmallVector<int64_t, 32>;

/// Strided lines lie side by side in a tile, so that loads use whole sectors.
constexpr int64_t kFewestStridedLines = 4;

int64_t floor_power_of_two(int64_t value) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(value)));
}

/// Divides `value` by each of the factors as often as it can, and lists them.
Factors take_factors(int64_t& value, std::initializer_list<int64_t> candidates) {
  Factors factors;
  for (const int64_t factor : candidates) {
    for (; value % factor == 0; value /= factor) {
      factors.push_back(factor);
    }
  }
  return factors;
}

/// The twos go first, in equal radices of up to 16.
Factors radices_of(int64_t points) {
  Factors radices;
  int64_t twos = std::countr_zero(static_cast<uint64_t>(points));
  for (int64_t stages = ceil_div(twos, 4); stages > 0; --stages) {
    const int64_t taken = ceil_div(twos, stages);
    radices.push_back(int64_t{1} << taken);
    twos -= taken;
  }
  radices.append(take_factors(points, {13, 11, 9, 7, 5, 3}));
  return radices.empty() ? Factors{1} : radices;
}

/// None if the stages are too many or their lines too long for a tile.
std::optional<FftPass> plan_pass(int64_t points, bool strided, int64_t tile_points) {
  const Factors radices = radices_of(points);
  FftPass pass{.points = points, .radices = {radices.begin(), radices.end()}};
  if (radices.size() == 1) {
    pass.lines = pass.workgroup_size = kWorkgroupSize;
    return pass;
  }
  const int64_t fewest = strided ? kFewestStridedLines : 1;
  if (radices.size() > FftPass::kMaxStages || fewest * points > tile_points) {
    return std::nullopt;
  }
  pass.lines = std::max(fewest, std::min(tuning().fft_usual_points, tile_points) / points);
  if (strided) {
    pass.lines = floor_power_of_two(pass.lines);
  }
  const int64_t butterflies = pass.lines * points / std::ranges::max(radices);
  pass.workgroup_size = std::min(kWorkgroupSize, 32 * ceil_div(butterflies, 32));
  return pass;
}

}  // namespace

FftPlan plan_fft(int64_t length, bool strided, int64_t point_bytes) {
  const Factors primes = take_factors(length, {13, 11, 7, 5, 3, 2});
  if (length > 1) {
    return {};
  }
  const int64_t room = current_device().capabilities().shared_memory_bytes / point_bytes / 17 * 16;
  const int64_t tile_points = std::min(tuning().fft_max_points, room);
  for (size_t count = 1;; ++count) {
    Factors shares(count, 1);
    for (const int64_t prime : primes) {
      *std::ranges::min_element(shares) *= prime;
    }
    FftPlan plan;
    for (const int64_t points : shares) {
      if (auto pass = plan_pass(points, strided || count > 1, tile_points)) {
        plan.push_back(std::move(*pass));
      }
    }
    if (plan.size() == count) {
      return plan;
    }
  }
}

int64_t quick_fft_length(int64_t least) {
  const int64_t eighth = ceil_div(floor_power_of_two(2 * least - 1), 8);
  for (const int64_t eighths : {5, 6}) {
    if (eighths * eighth >= least) {
      return eighths * eighth;
    }
  }
  return 8 * eighth;
}

}  // namespace torch_vk::ops
