#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "backend/allocator.h"
#include "kernel/launch.h"
#include "ops/resize/axis.h"

namespace torch_vk::ops {
namespace {

/// How far the filter reaches to each side.
double reach_of(const ResizedAxis& axis, double step) {
  return static_cast<double>(axis.radius()) * (is_antialiased(axis.mode) ? std::max(step, 1.0) : 1);
}

/// At most `limit`, however large the number.
int64_t count_up_to(double number, int64_t limit) {
  return number < static_cast<double>(limit) ? static_cast<int64_t>(std::ceil(number)) : limit;
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

/// As in plan.comp, for not every device has doubles.
double filter(const ResizedAxis& axis, double distance) {
  const double x = std::abs(distance);
  if (x >= static_cast<double>(axis.radius())) {
    return 0;
  }
  if (axis.radius() == 1) {
    return 1 - x;
  }
  if (axis.mode == ResizeMode::LanczosAA) {
    return sinc(x) * sinc(x / 3);
  }
  const double a = axis.mode == ResizeMode::Cubic ? -0.75 : -0.5;
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

/// Each of these two appends the weights of a result, and returns its first tap.
int64_t add_filter(const ResizedAxis& axis, double index, std::vector<double>& weights) {
  const auto step = axis.step<double>();
  const double x = std::max(axis.align_corners ? step * index : std::fma(step, index + 0.5, -0.5),
                            axis.mode == ResizeMode::Cubic ? -1.0 : 0.0);
  const int64_t below = count_up_to(std::floor(static_cast<float>(x)), axis.from - 1);
  const double fraction = std::clamp(x - static_cast<double>(below), 0.0, 1.0);
  const auto pixel = [&](int64_t tap) {
    return std::clamp<int64_t>(below + tap, 0, axis.from - 1);
  };
  const int64_t first = pixel(1 - axis.radius());
  const int64_t start = std::ssize(weights);
  weights.resize(start + pixel(axis.radius()) + 1 - first);
  for (int64_t tap = 1 - axis.radius(); tap <= axis.radius(); ++tap) {
    weights[start + pixel(tap) - first] += filter(axis, static_cast<double>(tap) - fraction);
  }
  return first;
}

int64_t add_stretched_filter(const ResizedAxis& axis, double index, std::vector<double>& weights) {
  const auto step = axis.step<double>();
  const double centre = step * (index + 0.5);
  const auto edge = [&](double x) {
    return static_cast<int64_t>(std::clamp(x + 0.5, 0.0, static_cast<double>(axis.from)));
  };
  const int64_t first = edge(centre - reach_of(axis, step));
  const size_t start = weights.size();
  double total = 0;
  for (int64_t pixel = first; pixel < edge(centre + reach_of(axis, step)); ++pixel) {
    weights.push_back(
        filter(axis, (static_cast<double>(pixel) - centre + 0.5) / std::max(step, 1.0)));
    total += weights.back();
  }
  for (double& weight : std::span(weights).subspan(start)) {
    weight /= total == 0 ? 1 : total;
  }
  return first;
}

/// Scales the weights to whole numbers of 16 bits, and returns their number of fraction bits.
int64_t to_fixed_point(std::vector<double>& weights) {
  constexpr int kMaxBits = 22;
  const double largest = weights.empty() ? 0 : std::ranges::max(weights);
  int bits = 1;
  while (bits < kMaxBits && std::round(std::ldexp(largest, bits + 1)) <= INT16_MAX) {
    ++bits;
  }
  for (double& weight : weights) {
    weight = std::round(std::ldexp(weight, bits));
  }
  return bits;
}

}  // namespace

AxisMap plan_map(const ResizedAxis& axis, at::ScalarType dtype, bool transposed) {
  const double step = dtype == at::kDouble ? axis.step<double>() : axis.step<float>();
  const double reach = reach_of(axis, step);
  const double taps = is_nearest(axis.mode) ? 1 : 2 * reach + (is_antialiased(axis.mode) ? 1 : 0);
  const int64_t width = count_up_to(taps, axis.from);
  const int64_t positions = transposed ? axis.from : axis.to;
  const int64_t largest = std::max(axis.from, axis.to * width) + width;
  const bool long_rows = largest > INT32_MAX;

  AxisMap map;
  map.rows = allocate_tensor({positions, 4}, long_rows ? at::kLong : at::kInt);
  if (!is_nearest(axis.mode)) {
    map.weights = allocate_tensor({axis.to, width}, dtype);
  }
  map.width = transposed ? count_up_to(taps / step, axis.to) : width;
  Launch("ops/resize/plan.comp", dtype)
      .define("MODE", static_cast<int64_t>(axis.mode))
      .define("RADIUS", axis.radius())
      .define_text("ROW", long_rows ? Literal("i64vec4") : Literal("ivec4"))
      .result("rows", map.rows, Describe::Address)
      .result("weights", map.weights, Describe::Address)
      .scalar("step", step)
      .scalar("reach", reach)
      .index("aligned", static_cast<int64_t>(axis.align_corners))
      .index("transposed", static_cast<int64_t>(transposed))
      .index("from", axis.from)
      .index("to", axis.to)
      .index("width", width)
      .index("largest", largest)  // makes Index wide enough
      .run(std::max(axis.to, positions));
  return map;
}

AxisMap plan_byte_map(const ResizedAxis& axis) {
  std::vector<int64_t> rows;
  std::vector<double> weights;
  for (int64_t index = 0; index < axis.to; ++index) {
    const int64_t start = std::ssize(weights);
    const int64_t first = (is_antialiased(axis.mode) ? add_stretched_filter : add_filter)(
        axis, static_cast<double>(index), weights);
    rows.insert(rows.end(), {first, first + std::ssize(weights) - start, start, 1});
  }
  AxisMap map;
  map.fraction_bits = to_fixed_point(weights);
  map.rows = at::tensor(rows, at::device(at::kPrivateUse1).dtype(at::kLong)).view({-1, 4});
  map.weights = at::tensor(weights, map.rows.options().dtype(at::kInt));
  return map;
}

}  // namespace torch_vk::ops
