// A sample is a weighted sum of pixels, its corners: every choice of one tap on each axis.
// Axes are numbered as in the grid, width first.

#include "glsl/element.glsl"
#include "glsl/math.glsl"

#define LINEAR 0
#define NEAREST 1
#define CUBIC 2

#define ZEROS 0
#define BORDER 1
#define REFLECTION 2

#define TAP_BITS (INTERPOLATION == NEAREST ? 0 : (INTERPOLATION == LINEAR ? 1 : 2))
#define CORNERS (1 << (TAP_BITS * AXES))
#define DIM(axis) (AXES + 1 - (axis))
#define FOR_AXES(axis) [[unroll]] for (int axis = 0; axis < AXES; ++axis)
#define FOR_CORNERS(corner) [[unroll]] for (int corner = 0; corner < CORNERS; ++corner)

struct Tap {
  Index pixel;  // -1 outside the image
  T weight;
  T slope;  // of the weight, by the grid's coordinate
};

Tap taps[AXES][1 << TAP_BITS];

// Moves a position into the image, and multiplies `slope` by the derivative of that move.
T pad(T x, Index size, inout T slope) {
#if PADDING == REFLECTION
  T edge = ALIGN_CORNERS == 1 ? 0.0 : -0.5, period = 2 * T(size - ALIGN_CORNERS);
  T travelled = abs(x - edge);
  T rest = size == 1 ? T(0) : travelled - math_trunc(travelled / period) * period;
  bool returning = rest > period - rest;
  if (returning != (x < edge)) slope = -slope;
  x = edge + (returning ? period - rest : rest);
#endif
#if PADDING != ZEROS
  T last = T(size - 1);
  if (x > 0 && x < last) return x;
  slope = 0;
  // The CPU sends NaN to the first pixel in 2-D, and to the last in 3-D.
  x = x >= last || (AXES == 3 && isnan(x)) ? last : T(0);
#endif
  return x;
}

// Only a position in range is converted, and the minimum undoes the rounding of a large size.
Index pixel_at(T x, Index size) {
  return x >= 0 && x <= T(size - 1) ? min(Index(x), size - 1) : Index(-1);
}

void find_axis_taps(int axis, T coordinate) {
  Index size = image_size(DIM(axis));
  T slope = T(size - ALIGN_CORNERS) / 2;
  T x = (coordinate + 1) * slope - (ALIGN_CORNERS == 1 ? 0.0 : 0.5);
#if INTERPOLATION == NEAREST
  taps[axis][0] = Tap(pixel_at(math_round(pad(x, size, slope)), size), T(1), T(0));
#elif INTERPOLATION == LINEAR
  x = pad(x, size, slope);
  T below = math_floor(x), fraction = x - below;
  taps[axis][0] = Tap(pixel_at(below, size), 1 - fraction, -slope);
  taps[axis][1] = Tap(pixel_at(below + 1, size), fraction, slope);
#else
  const T A = -0.75;  // Keys' cubic convolution
  T below = math_floor(x), fraction = x - below;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    T gap = i < 2 ? fraction + (1 - i) : (i - 1) - fraction, unused = 0;
    bool inner = i == 1 || i == 2;
    T weight = inner ? ((A + 2) * gap - (A + 3)) * gap * gap + 1
                     : A * (((gap - 5) * gap + 8) * gap - 4);
    T change = inner ? (3 * (A + 2) * gap - 2 * (A + 3)) * gap : A * ((3 * gap - 10) * gap + 8);
    Index pixel = pixel_at(math_round(pad(below + (i - 1), size, unused)), size);
    taps[axis][i] = Tap(pixel, weight, (i < 2 ? change : -change) * slope);
  }
#endif
}

void find_taps(Index at[ELEMENT_RANK]) {
  Index point = at[0] * grid_stride(0);
  FOR_AXES(axis) point += at[DIM(axis)] * grid_stride(DIM(axis) - 1);
  FOR_AXES(axis) find_axis_taps(axis, load_grid_at(point + axis * grid_stride(AXES + 1)));
}

Tap tap_of(int corner, int axis) {
  return taps[axis][(corner >> (TAP_BITS * axis)) & ((1 << TAP_BITS) - 1)];
}

// A corner's coordinates and weight; false if it is outside the image.
bool find_corner(int corner, inout Index at[ELEMENT_RANK], out T weight) {
  bool inside = true;
  weight = 1;
  FOR_AXES(axis) {
    Tap tap = tap_of(corner, axis);
    at[DIM(axis)] = tap.pixel;
    weight *= tap.weight;
    inside = inside && tap.pixel >= 0;
  }
  return inside;
}

// In 2-D the CPU weighs corners outside as zeros, so NaN weights show. In 3-D it skips them.
#define COUNTS_OUTSIDE (AXES == 2)

Index offset_of(Index at[ELEMENT_RANK], Index strides[ELEMENT_RANK]) {
  Index offset = 0;
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) offset += at[d] * strides[d];
  return offset;
}

#define OFFSET(tensor, at) offset_of(at, args.tensor##_strides)
