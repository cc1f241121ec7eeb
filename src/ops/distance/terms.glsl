// What one feature adds to the distance of two rows, and to its derivative by x.

#include "glsl/operators.glsl"

T gap(T x, T y) { return abs(x - y); }
T differs(T x, T y) { return math_min(math_ceil(gap(x, y)), T(1)); }
T power_of_gap(T x, T y) { return math_pow(gap(x, y), args.p); }

T slope_for_1(T x, T y, T grad, T norm) { return grad * (T(x > y) - T(x < y)); }
T slope_for_2(T x, T y, T grad, T norm) { return norm == 0 ? T(0) : grad * (x - y) / norm; }
T slope_for_infinity(T x, T y, T grad, T norm) {
  return slope_for_1(x, y, grad, norm) * T(narrow(gap(x, y)) == norm);
}
T slope_for_p(T x, T y, T grad, T norm) {
  if (x == y || norm == 0) return 0;
  return grad * math_copysign(math_pow(gap(x, y) / norm, args.p - 1), x - y);
}
