#include "glsl/math.glsl"

// A GPU's division may miss even a quotient that it could hold, and a singular matrix would then
// not cancel to zero. One correction finds it.
T quotient(T a, T b) {
  T estimate = math_div(a, b);
  T correction = math_div(a - math_mul(estimate, b), b);
  bool usable = math_isfinite(real_part(correction)) && math_isfinite(imaginary_part(correction));
  return usable ? estimate + correction : estimate;
}

// The same for a root: a vector is only as near to unit length as its norm is right.
Real accurate_sqrt(Real x) {
  Real root = math_sqrt(x);
  return root > 0 && math_isfinite(root) ? root + fma(-root, root, x) / (2 * root) : root;
}

// Dividing by it is exact.
Real power_of_two_near(Real x) {
  if (!math_isfinite(x)) return x;
  int exponent;
  frexp(x, exponent);
  return ldexp(Real(1), clamp(exponent, BY_WIDTH(-120, -1000), BY_WIDTH(120, 1000)));
}

// Numbers of this size have squares that neither overflow in a sum, nor vanish for much smaller ones.
const Real MID_RANGE = 1099511627776.0;  // 2^40

T times_power_of_two(T x, int exponent) {
#if T_IS_COMPLEX
  return T(math_ldexp(x.x, exponent), math_ldexp(x.y, exponent));
#else
  return math_ldexp(x, exponent);
#endif
}

// LAPACK chooses pivots by this.
Real pivot_size(T x) { return abs(real_part(x)) + abs(imaginary_part(x)); }
