// The part of math.glsl that generated kernels include once for each width of integer.

T math_abs(T x) { return x < T(0) ? -x : x; }

T math_pow(T x, T y) {
  if (y < T(0)) return x == T(-1) ? T(1) - 2 * (y & T(1)) : T(x == T(1));
  T result = T(1);
  for (; y > T(0); y >>= 1, x *= x) {
    if ((y & T(1)) == T(1)) result *= x;
  }
  return result;
}
