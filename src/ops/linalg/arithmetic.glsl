#include "glsl/math.glsl"

// A GPU's division may miss even a quotient that it could hold, and a singular matrix would then
// not cancel to zero. One correction finds it.
T quotient(T a, T b) {
  T estimate = math_div(a, b);
  T correction = math_div(a - math_mul(estimate, b), b);
  bool usable = math_isfinite(real_part(correction)) && math_isfinite(imaginary_part(correction));
  return usable ? estimate + correction : estimate;
}

// Dividing by it is exact.
Real power_of_two_near(Real x) {
  if (!math_isfinite(x)) return x;
  int exponent;
  frexp(x, exponent);
  return ldexp(Real(1), clamp(exponent, BY_WIDTH(-120, -1000), BY_WIDTH(120, 1000)));
}
