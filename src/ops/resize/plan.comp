// Fills an AxisMap. The taps of result o are a window of pixels, which never moves back as o grows.

#include "glsl/trigonometry.glsl"

#define NEAREST 0
#define NEAREST_EXACT 1
#define DOUBLING 2
#define NEAREST_CENTRE 3
#define LINEAR 4
#define CUBIC 5
#define LINEAR_AA 6
#define CUBIC_AA 7
#define LANCZOS_AA 8

struct Window {
  Index first, end;
};

// Each max() also keeps the product from being fused into a later sum, which the CPU rounds first.
T centre_of(Index o) { return max(args.step * (T(o) + 0.5), T(0)); }

T position_of(Index o) {
  T x = args.aligned != 0 ? args.step * T(o) : fma(args.step, T(o) + 0.5, T(-0.5));
  return max(x, T(MODE == CUBIC ? -1 : 0));
}

// Rounds to float first, whatever the dtype.
Index pixel_below(T x) {
  float below = floor(float(x));
  return below < float(args.from) ? min(Index(below), args.from - 1) : args.from - 1;
}

Index clamp_pixel(Index pixel) { return clamp(pixel, Index(0), args.from - 1); }

T sinc(T x) { return x == 0 ? T(1) : math_sin(T_PI * x) / (T_PI * x); }

T filter_at(T distance) {
  const T A = MODE == CUBIC ? -0.75 : -0.5;  // of Keys' cubic convolution
  T x = abs(distance);
  if (x >= RADIUS) return 0;
  if (MODE == LINEAR || MODE == LINEAR_AA) return 1 - x;
  if (MODE == LANCZOS_AA) return sinc(x) * sinc(x / 3);
  return x < 1 ? ((A + 2) * x - (A + 3)) * x * x + 1 : A * (x - 1) * (x - 2) * (x - 2);
}

#if MODE < LINEAR

Window window_of(Index o) {
  T centre = MODE == NEAREST_EXACT ? position_of(o) + 0.5 : centre_of(o);
  Index pixel = MODE == DOUBLING ? o >> 1 : pixel_below(MODE == NEAREST ? args.step * T(o) : centre);
  return Window(pixel, pixel + 1);
}

#elif MODE < LINEAR_AA

Window window_of(Index o) {
  Index below = pixel_below(position_of(o));
  return Window(clamp_pixel(below + 1 - RADIUS), clamp_pixel(below + RADIUS) + 1);
}

// A tap outside the axis falls on the nearest pixel inside.
T weight_of(Index o, Index pixel) {
  Index below = pixel_below(position_of(o));
  T fraction = clamp(position_of(o) - T(below), T(0), T(1)), weight = 0;
  [[unroll]] for (int tap = 1 - RADIUS; tap <= RADIUS; ++tap) {
    if (clamp_pixel(below + tap) == pixel) weight += filter_at(tap - fraction);
  }
  return weight;
}

#else

Index pixel_edge(T x) { return min(Index(clamp(x + 0.5, T(0), T(args.from))), args.from); }

// Shrinking widens the filter. What lies outside the image is left out, and the rest rescaled.
Window window_of(Index o) {
  Index first = pixel_edge(centre_of(o) - args.reach), end = pixel_edge(centre_of(o) + args.reach);
  return Window(first, min(end, first + args.width));
}

T weight_of(Index o, Index pixel) {
  return filter_at((T(pixel) - centre_of(o) + 0.5) / max(args.step, T(1)));
}

#endif

// A result has `width` weights. The transpose finds a pixel's at the same place among each one's.
#ifdef HAS_weights
void store_weights_of(Index o, Window window) {
  T total = 0;
  for (Index pixel = window.first; MODE >= LINEAR_AA && pixel < window.end; ++pixel) {
    total += weight_of(o, pixel);
  }
  for (Index pixel = window.first; pixel < window.end; ++pixel) {
    Index place = args.transposed != 0 ? pixel % args.width : pixel - window.first;
    T weight = weight_of(o, pixel);
    store_weights_at(o * args.width + place, total == 0 ? weight : weight / total);
  }
}
#endif

// The first result whose window begins, or else ends, past a pixel.
Index first_past(Index pixel, bool begins) {
  Index low = 0;
  for (Index high = args.to; low < high;) {
    Index middle = low + (high - low) / 2;
    Window window = window_of(middle);
    if ((begins ? window.first : window.end) > pixel) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

void store_row(Index position, Index first, Index end, Index weights, Index spacing) {
  store4_rows_at(4 * position, ROW(first, end, weights, spacing));
}

void main() {
  Index i = thread_index();
  if (i < args.to) {
    Window window = window_of(i);
    if (args.transposed == 0) store_row(i, window.first, window.end, i * args.width, 1);
#ifdef HAS_weights
    store_weights_of(i, window);
#endif
  }
  if (args.transposed != 0 && i < args.from) {
    Index first = first_past(i, false);
    store_row(i, first, first_past(i, true), first * args.width + i % args.width, args.width);
  }
}
