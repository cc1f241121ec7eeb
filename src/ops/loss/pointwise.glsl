// Losses that compare an input x with a target y, element by element.

#include "glsl/math.glsl"

// Quadratic up to `knee`, and then linear with the slope `knee`.
T huber(T gap, T knee) { return abs(gap) < knee ? gap * gap / 2 : knee * (abs(gap) - knee / 2); }
T huber_slope(T gap, T knee) { return gap < -knee ? -knee : (gap > knee ? knee : gap); }

// The same with the slope 1. The knee may be zero.
T smooth_l1(T gap, T knee) { return abs(gap) < knee ? gap * gap / 2 / knee : abs(gap) - knee / 2; }
T smooth_l1_slope(T gap, T knee) { return gap <= -knee ? T(-1) : (gap >= knee ? T(1) : gap / knee); }

#ifdef MAY_FAULT
#include "glsl/fault.glsl"

T cross_entropy(T x, T y) {
  if (!(x >= 0 && x <= 1)) report_number(float(x));
  if (!(y >= 0 && y <= 1)) report_number(float(y));
  return (y - 1) * math_max(math_log1p(-x), -100) - y * math_max(math_log(x), -100);
}
#endif

// The CPU takes float32's 1e-12 in every dtype.
T cross_entropy_slope(T x, T y) {
  return (x - y) / math_max((1 - x) * x, BY_WIDTH(1e-12, 9.999999960041972e-13lf));
}
