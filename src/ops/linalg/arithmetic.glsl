#include "glsl/math.glsl"

// A divisor that serves many quotients. It is scaled so that its inverse is in range.
struct Reciprocal {
  T divisor, inverse;
  Real scale;
};

Reciprocal reciprocal_of(T b) {
  Real scale = range_scale(larger_part(b));
  return Reciprocal(b * scale, math_div(as_T(1), b * scale), scale);
}

// A GPU's division may miss even a quotient that it could hold, and a singular matrix would then
// not cancel to zero. One correction finds it.
T corrected(T estimate, T a, Reciprocal b) {
  T sum = estimate + math_mul(a - math_mul(estimate, b.divisor), b.inverse);
  return (math_isfinite(sum) ? sum : estimate) * b.scale;
}

T quotient(T a, T b) {
  Reciprocal divisor = reciprocal_of(b);
  return corrected(math_div(a, divisor.divisor), a, divisor);
}

// Faster, but it may be one unit off where the driver does not fuse products with sums.
T quotient(T a, Reciprocal b) { return corrected(math_mul(a, b.inverse), a, b); }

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

// Squares of such numbers do not overflow in a sum, and those of far smaller ones do not vanish.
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

// Shared memory is read faster as T4, and compilers do not merge the reads of single elements.
#define FOUR_OF(array, first) T4(array[first], array[first + 1], array[first + 2], array[first + 3])
