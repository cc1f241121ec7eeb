// Takes one coordinate of each point into its bin number, in row-major order. Points that lie
// outside, or are NaN, get -1. The numbers are counted, or else stored one higher.

#include "glsl/math.glsl"
#include "engines/sort/bisect.glsl"

// The CPU's arithmetic for histc, which rounds each step to the dtype.
Index interpolate(T value, T low, T high, Index count) {
  T scaled = narrow(narrow(value - low) * narrow(count)), width = narrow(high - low);
  if (isinf(scaled) || isinf(width)) {
    return Index((value / 2 - low / 2) / (high / 2 - low / 2) * T(count));
  }
  if (width == 0) return 0;
  T bin = math_trunc(narrow(scaled / width));
#ifdef DTYPE_f32  // a GPU's quotient may fall on the wrong side of a whole number
  bin += T((bin + 1) * width <= scaled) - T(bin * width > scaled);
#endif
  return Index(bin);
}

struct Point {
  T value;
  Index number;  // by the earlier coordinates
};

Point point_at(Index point) {
#ifdef HAS_earlier
  return Point(load_values(point), Index(load_earlier_at(point)) - 1);
#else
  return Point(load_values(point), 0);
#endif
}

#ifdef HAS_extremes
#include "glsl/fault.glsl"
Index bins = counts_size(0);
T least = load_extremes_at(0), greatest = load_extremes_at(1), margin = T(least == greatest);
T low = narrow(least - margin), high = narrow(greatest + margin);
#else
Index bins = edges_size(0) - 1;
T low = load_edges(0), high = load_edges(bins);
#endif

Index bin_of(Point point) {
#ifdef HAS_extremes
  if (!math_isfinite(low) || !math_isfinite(high)) {
    report_number(float(math_isfinite(low) ? high : low));
    return -1;
  }
#endif
  if (point.number < 0 || !(point.value >= low && point.value <= high)) return -1;
#if INTERPOLATES
  Index bin = interpolate(point.value, low, high, bins);
#else
  BISECT(above, bins + 1, load_edges(middle) <= point.value)
  Index bin = above - 1;
#endif
  // The last bin includes its upper edge.
  return point.number * bins + clamp(bin, Index(0), bins - 1);
}

#ifdef HAS_counts
#include "engines/index/count.glsl"
#else
void main() {
  Index point = thread_index();
  if (point < values_size(0)) store_numbers_at(point, bin_of(point_at(point)) + 1);
}
#endif
