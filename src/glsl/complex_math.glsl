// The functions of math.glsl and trigonometry.glsl for a complex T, with C's branch cuts: the sign
// of a zero tells the side. The inverse functions follow Kahan, "Branch Cuts for Complex Elementary
// Functions" (1987).

#ifndef COMPLEX_MATH_GLSL
#define COMPLEX_MATH_GLSL

#include "glsl/trigonometry.glsl"

#if T_IS_COMPLEX

T times_i(T z) { return T(-z.y, z.x); }
T over_i(T z) { return T(z.y, -z.x); }
T one_plus(T z) { return T(1 + z.x, z.y); }
T unit_at(Real angle) { return T(math_cos(angle), math_sin(angle)); }

// A product in which an exact zero stays zero, even beside infinity.
Real keeping_zero(Real maybe_zero, Real factor) {
  if (maybe_zero != 0) return maybe_zero * factor;
  return math_signbit(factor) ? -maybe_zero : maybe_zero;
}

T math_sqrt(T z) {
  if (isinf(z.y)) return T(T_INFINITY, z.y);
  Real scale = range_scale(larger_part(z));
  T scaled = z * scale;
  if (scaled == T(0)) return T(0, z.y);
  Real root_of_scale = scale == 1 ? Real(1) : (scale < 1 ? Real(1) / (1 << 15) : Real(1 << 15));
  Real major = math_sqrt((abs(scaled.x) + math_abs(scaled)) / 2) / root_of_scale;
  Real minor = abs(z.y) / (2 * major);
  return z.x < 0 ? T(minor, math_copysign(major, z.y)) : T(major, math_copysign(minor, z.y));
}

T math_rsqrt(T z) { return math_div(as_T(1), math_sqrt(z)); }

T math_exp(T z) {
  if (z.x == -T_INFINITY && !math_isfinite(z.y)) return T(0);
  if (z.x == T_INFINITY && !math_isfinite(z.y)) return T(T_INFINITY, T_NAN);
  // In two factors, since a part may be finite although the size is not.
  Real root = math_exp(z.x / 2);
  T unit = unit_at(z.y);
  if (!(z.x > 80)) return T(unit.x * math_exp(z.x), keeping_zero(unit.y, math_exp(z.x)));
  return T(unit.x * root * root, keeping_zero(keeping_zero(unit.y, root), root));
}

T math_exp2(T z) { return math_exp(z * T_LN2); }

T math_expm1(T z) {
  Real half_sine = math_sin(z.y / 2);
  T unit = unit_at(z.y);
  return T(math_expm1(z.x) * unit.x - 2 * half_sine * half_sine, math_exp(z.x) * unit.y);
}

// log |z|, also where |z| overflows or is subnormal.
Real log_abs(T z) {
  Real scale = range_scale(larger_part(z));
  return math_log(math_abs(z * scale)) - (scale == 1 ? 0 : (scale < 1 ? -30 : 30)) * T_LN2;
}

T math_log(T z) {
  Real major = larger_part(z), minor = min(abs(z.x), abs(z.y));
  bool near_one = squared_abs(z) > 0.5 && squared_abs(z) < 1.5;
  return T(near_one ? math_log1p((major - 1) * (major + 1) + minor * minor) / 2 : log_abs(z),
           math_atan2(z.y, z.x));
}

T math_log2(T z) { return math_log(z) / T_LN2; }

T math_log1p(T z) {
  if (!(squared_abs(z) < 0.25)) return math_log(one_plus(z));
  return T(math_log1p(z.x * (2 + z.x) + z.y * z.y) / 2, math_atan2(z.y, 1 + z.x));
}

T math_pow(T z, T exponent) {
  return exponent == T(0) ? as_T(1) : math_exp(math_mul(exponent, math_log(z)));
}

T math_sigmoid(T z) {
  T small = math_exp(z.x < 0 ? z : -z);
  return math_div(z.x < 0 ? small : as_T(1), one_plus(small));
}

T math_logaddexp(T a, T b) {
  if (math_isnan(a) || math_isnan(b)) return T(T_NAN);
  T high = a.x < b.x ? b : a, low = a.x < b.x ? a : b;
  if (low.x == high.x && isinf(low.x)) {
    return low.x < 0 ? low : math_log(math_exp(low) + math_exp(high));
  }
  return high + math_log1p(math_exp(low - high));
}

T math_sinh(T z) {
  T unit = unit_at(z.y);
  return T(keeping_zero(math_sinh(z.x), unit.x), keeping_zero(unit.y, math_cosh(z.x)));
}

T math_cosh(T z) {
  T unit = unit_at(z.y);
  Real grown = math_sinh(z.x);
  return T(math_cosh(z.x) * unit.x, grown == 0 ? grown : keeping_zero(unit.y, grown));
}

T math_tanh(T z) {
  T unit = unit_at(z.y);
  if (abs(z.x) > 20) {
    Real rest = isinf(z.x) ? Real(0) : 4 * unit.x * unit.y * math_exp(-2 * abs(z.x));
    return T(math_copysign(1, z.x), rest);
  }
  Real grown = math_sinh(z.x);
  Real denominator = grown * grown + unit.x * unit.x;
  return T(keeping_zero(grown, math_cosh(z.x) / denominator),
           keeping_zero(unit.y, unit.x / denominator));
}

T math_sin(T z) { return over_i(math_sinh(times_i(z))); }
T math_cos(T z) { return math_cosh(times_i(z)); }
T math_tan(T z) { return over_i(math_tanh(times_i(z))); }

// Where 1 + z is z, and the products below would overflow.
bool is_far_out(T z) { return abs(z.x) > 1e17 || abs(z.y) > 1e17; }
Real log_of_twice(T z) { return log_abs(z) + T_LN2; }

T math_asin(T z) {
  if (is_far_out(z)) return T(math_atan2(z.x, abs(z.y)), math_copysign(log_of_twice(z), z.y));
  T below = math_sqrt(one_plus(-z)), above = math_sqrt(one_plus(z));
  return T(math_atan2(z.x, below.x * above.x - below.y * above.y),
           math_asinh(below.x * above.y - below.y * above.x));
}

T math_acos(T z) {
  if (is_far_out(z)) return T(math_atan2(abs(z.y), z.x), -math_copysign(log_of_twice(z), z.y));
  T below = math_sqrt(one_plus(-z)), above = math_sqrt(one_plus(z));
  return T(2 * math_atan2(below.x, above.x), math_asinh(above.x * below.y - above.y * below.x));
}

T math_asinh(T z) { return over_i(math_asin(times_i(z))); }

T math_acosh(T z) {
  T angle = math_acos(z);
  return T(abs(angle.y), math_copysign(angle.x, z.y));
}

T math_atanh(T z) {
  if (is_far_out(z)) {
    Real size = math_abs(z);
    return T(isinf(size) ? Real(0) : z.x / size / size,
             isnan(z.y) ? z.y : math_copysign(T_PI / 2, z.y));
  }
  Real x = abs(z.x), distance = math_hypot(1 - x, z.y);
  Real growth = distance < 1e-9 ? (T_LN2 - math_log(distance)) / 2
                                : math_log1p(4 * x / (distance * distance)) / 4;
  return T(math_copysign(growth, z.x), math_atan2(2 * z.y, (1 - x) * (1 + x) - z.y * z.y) / 2);
}

T math_atan(T z) { return over_i(math_atanh(times_i(z))); }

#endif

#endif
