// Sums, products, quotients and rounding. integers.glsl has the forms for whole numbers.

T op_identity(T x) { return x; }
T op_flip(T x, T unused) { return x; }  // PyTorch's iterator has the input twice
T op_zero(T x) { return T(0); }
T op_neg(T x) { return -x; }
T op_add(T x, T y) { return x + y; }
T op_add(T x, T y, T alpha) { return x + math_mul(alpha, y); }
T op_sub(T x, T y) { return x - y; }
T op_sub(T x, T y, T alpha) { return op_add(x, y, -alpha); }
T op_square(T x) { return math_mul(x, x); }
T op_cube(T x) { return math_mul(op_square(x), x); }
T op_addcmul(T x, T y, T z, T value) { return x + math_mul(math_mul(value, y), z); }
#define op_mul math_mul
#define op_pow math_pow
#define op_abs math_abs
#define op_conj math_conj

#if T_IS_COMPLEX

#define op_div math_div
#define op_sqrt math_sqrt
T op_complex(T real, T imaginary) { return T(real.x, imaginary.x); }
T op_polar(T size, T angle) { return size.x * unit_at(angle.x); }
Real op_angle(T z) { return math_atan2(z.y, z.x); }

T op_sign(T z) {
  T scaled = z * range_scale(larger_part(z));
  return scaled == T(0) ? T(0) : scaled / math_abs(scaled);
}

#else
T op_sign(T x) { return T(x > T(0)) - T(x < T(0)); }
#endif

#if T_IS_FLOATING

#define op_div rounded_div
#define op_sqrt rounded_sqrt
#define op_copysign math_copysign
#define op_signbit math_signbit
#define op_fmod math_fmod
#define op_trunc math_trunc
#define op_floor math_floor
#define op_ceil math_ceil
#define op_round math_round
bool op_isposinf(T x) { return x == T_INFINITY; }
bool op_isneginf(T x) { return x == -T_INFINITY; }
T op_frac(T x) { return x - math_trunc(x); }
T op_round_fraction(T x, T power) { return op_div(math_round(x * power), power); }
T op_round_tens(T x, T power) { return math_round(op_div(x, power)) * power; }
T op_angle(T x) { return isnan(x) ? x : T(x < 0) * T_PI; }
T op_ldexp(T x, T exponent) { return math_ldexp(x, int(clamp(exponent, -9999, 9999))); }

// The CPU rounds the quotient to a 16-bit dtype first, unless the divisor is a single number.
T op_div_trunc(T x, T y) { return math_trunc(narrow(op_div(x, y))); }
T op_div_trunc_unrounded(T x, T y) { return math_trunc(op_div(x, y)); }

T op_remainder(T x, T y) {
  T rest = math_fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

// Python's, which agrees with the remainder even where x / y rounds to a whole number.
T op_floor_divide(T x, T y) {
  if (max(abs(x), abs(y)) < 1) {  // a subnormal remainder could be flushed
    x *= T(1ul << 60);
    y *= T(1ul << 60);
  }
  if (y == 0) return x / y;
  T rest = math_fmod(x, y);
  T whole = math_round(op_div(x - rest, y)) - T(rest != 0 && (rest < 0) != (y < 0));
  return whole == 0 ? math_copysign(0, x / y) : whole;
}

T op_frexp(T x, out T exponent) {
  int whole;
  T mantissa = math_frexp(x, whole);
  exponent = T(whole);
  return mantissa;
}

T op_nextafter(T x, T toward) {
  if (isnan(x) || isnan(toward)) return T_NAN;
  if (x == toward) return toward;
  T start = x == 0 ? math_copysign(0, toward) : x;
  int direction = x == 0 || (x < toward) == (x > 0) ? 1 : -1;
#if defined(DTYPE_f16)
  return unpackHalf2x16(packHalf2x16(vec2(start, 0)) + direction).x;
#elif defined(DTYPE_bf16)
  return from_bits(bits_of(start) + (direction << 16));
#else
  return from_bits(bits_of(start) + Bits(direction));
#endif
}

#endif

#if !T_IS_INTEGER

T op_reciprocal(T x) { return op_div(as_T(1), x); }
T op_addcdiv(T x, T y, T z, T value) { return x + math_div(math_mul(value, y), z); }

// From the nearer end, so that weights 0 and 1 are exact.
T op_lerp(T start, T end, T weight) {
  return squared_abs(weight) < 0.25 ? start + math_mul(weight, end - start)
                                    : end - math_mul(end - start, as_T(1) - weight);
}

Real finite_part(Real x, T for_nan, T for_highest, T for_lowest) {
  return math_isfinite(x) ? x : real_part(isnan(x) ? for_nan : (x > 0 ? for_highest : for_lowest));
}

#if T_IS_COMPLEX
T op_nan_to_num(T z, T for_nan, T for_highest, T for_lowest) {
  return T(finite_part(z.x, for_nan, for_highest, for_lowest),
           finite_part(z.y, for_nan, for_highest, for_lowest));
}
#else
#define op_nan_to_num finite_part
#endif

#endif
