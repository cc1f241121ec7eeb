// Pointwise steps of the factorisations and of matrix_exp.

#include "ops/linalg/arithmetic.glsl"

Real exact_scale(T size) { return power_of_two_near(real_part(size)); }

// LAPACK chooses pivots by this.
Real pivot_size(T x) { return abs(real_part(x)) + abs(imaginary_part(x)); }
T over_pivot(T x, T pivot) { return pivot == T(0) ? x : math_div(x, pivot); }
T reflector_element(T x, T norm, T factor) {
  return norm == T(0) ? x : math_mul(x / real_part(norm), factor);
}

T add_taylor_terms(T sum, T cube, T square, T x, T identity, T c0, T c1, T c2, T c3) {
  return sum + cube * real_part(c3) + square * real_part(c2) + x * real_part(c1) +
         identity * real_part(c0);
}
Real count_squarings(T norm, T reach) {
  Real excess = real_part(norm) / real_part(reach);
  return excess > 1 && math_isfinite(excess) ? math_ceil(math_log2(excess)) : 0;
}
// As on the CPU, a norm at the end of the range or beyond it gives NaN throughout.
T before_squarings(T x, T norm, T squarings) {
  if (!math_isfinite(4 * real_part(norm))) return T(T_NAN);
  return x * ldexp(Real(1), -int(real_part(squarings)));
}
