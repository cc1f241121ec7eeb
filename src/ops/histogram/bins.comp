// Takes one coordinate of each point into its bin number, in row-major order. Points that lie
// outside, or are NaN, get the number args.outside.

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

void main() {
  Index point = thread_index();
  if (point >= values_size(0)) return;
  Index number = args.first == 1 ? 0 : Index(load_numbers_at(point)), count = edges_size(0) - 1;
  T value = load_values(point), low = load_edges(0), high = load_edges(count);
  if (number == args.outside || !(value >= low && value <= high)) {
    store_numbers_at(point, args.outside);
    return;
  }
#if INTERPOLATES
  Index bin = interpolate(value, low, high, count);
#else
  BISECT(above, count + 1, load_edges(middle) <= value)
  Index bin = above - 1;
#endif
  // The last bin includes its upper edge.
  store_numbers_at(point, number * count + clamp(bin, Index(0), count - 1));
}
