// Pointwise steps of the factorisations and of matrix_exp.

#include "ops/linalg/arithmetic.glsl"

Real exact_scale(T size) { return power_of_two_near(real_part(size)); }

T over_pivot(T x, T pivot) { return pivot == T(0) ? x : math_div(x, pivot); }

// Zero for a matrix that is not finite. Its scale then spoils the values at the end.
T normalized(T x, T scale) { return math_isfinite(real_part(scale)) ? x / real_part(scale) : T(0); }
T with_sign_of(T x, T sign) { return real_part(sign) < 0 ? -x : x; }
T truncated_quotient(T x, T value, T largest, T tolerance) {
  bool kept = real_part(value) > real_part(tolerance) * real_part(largest);
  return kept ? math_div(x, value) : T(0);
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
