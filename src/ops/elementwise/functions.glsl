// Operators that are too long for an expression.

#if !T_IS_INTEGER

// From the nearer end, so that weights 0 and 1 are exact.
T interpolate(T a, T b, T weight) {
  return squared_abs(weight) < 0.25 ? a + math_mul(weight, b - a)
                                    : b - math_mul(b - a, as_T(1) - weight);
}

T sinc(T a) { return a == T(0) ? as_T(1) : math_div(math_sin(T_PI * a), T_PI * a); }

Real finite_part(Real a, T for_nan, T for_highest, T for_lowest) {
  return math_isfinite(a) ? a : real_part(isnan(a) ? for_nan : (a > 0 ? for_highest : for_lowest));
}

#endif

#if T_IS_COMPLEX

T quotient(T a, T b) { return math_div(a, b); }
T square_root(T a) { return math_sqrt(a); }
T sign_of(T a) {
  T scaled = a * range_scale(larger_part(a));
  return scaled == T(0) ? T(0) : scaled / math_abs(scaled);
}
Real angle_of(T a) { return math_atan2(a.y, a.x); }

T made_finite(T a, T for_nan, T for_highest, T for_lowest) {
  return T(finite_part(a.x, for_nan, for_highest, for_lowest),
           finite_part(a.y, for_nan, for_highest, for_lowest));
}

#elif T_IS_FLOATING

#define quotient rounded_div
#define square_root rounded_sqrt
#define made_finite finite_part
T sign_of(T a) { return T(a > 0) - T(a < 0); }
T angle_of(T a) { return isnan(a) ? a : T(a < 0) * T_PI; }
bool has_sign_bit(T a) { return math_signbit(a); }

T truncated_quotient(T a, T b) { return math_trunc(narrow(quotient(a, b))); }
T truncated_rest(T a, T b) { return math_fmod(a, b); }

T floored_rest(T a, T b) {
  T rest = math_fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Python's, which agrees with the remainder even where a / b rounds to a whole number.
T floored_quotient(T a, T b) {
  if (max(abs(a), abs(b)) < 1) {  // a subnormal remainder could be flushed
    a *= T(1ul << 60);
    b *= T(1ul << 60);
  }
  if (b == 0) return a / b;
  T rest = math_fmod(a, b);
  T whole = math_round(quotient(a - rest, b)) - T(rest != 0 && (rest < 0) != (b < 0));
  return whole == 0 ? math_copysign(0, a / b) : whole;
}

T split_exponent(T a, out T exponent) {
  int whole;
  T mantissa = math_frexp(a, whole);
  exponent = T(whole);
  return mantissa;
}

T next_after(T a, T toward) {
  if (isnan(a) || isnan(toward)) return T_NAN;
  if (a == toward) return toward;
  T start = a == 0 ? math_copysign(0, toward) : a;
  int direction = a == 0 || (a < toward) == (a > 0) ? 1 : -1;
#if defined(DTYPE_f16)
  return unpackHalf2x16(packHalf2x16(vec2(start, 0)) + direction).x;
#elif defined(DTYPE_bf16)
  return from_bits(bits_of(start) + (direction << 16));
#else
  return from_bits(bits_of(start) + Bits(direction));
#endif
}

T log2_of_sum(T a, T b) {
  if (a == b && isinf(a)) return a;
  return math_max(a, b) + math_log1p(math_exp2(-abs(a - b))) / T_LN2;
}

// x times a logarithm of y, which is 0 for x = 0 even if the logarithm is infinite.
T times_log(T x, T y, T logarithm) { return x == 0 && !isnan(y) ? T(0) : x * logarithm; }

T logit(T a, T margin) {
  if (margin >= 0) a = a < margin ? margin : (a > 1 - margin ? 1 - margin : a);
  return a == 1 ? T_INFINITY : math_log(real_div(a, 1 - a));
}

T logit_gradient(T upstream, T a, T margin) {
  if (margin < 0 ? a < 0 || a > 1 : a < margin || a > 1 - margin) return margin < 0 ? T_NAN : T(0);
  return upstream / (a * (1 - a));
}

#else  // integers

T sign_of(T a) { return T(a > T(0)) - T(a < T(0)); }
bool has_sign_bit(T a) { return a < T(0); }

#if T_BITS == 64
#define Magnitude uint64_t
#else
#define Magnitude uint
#endif

Magnitude common_divisor(T a, T b) {
  Magnitude kept = Magnitude(math_abs(a)), rest = Magnitude(math_abs(b));
  while (rest != 0) {
    Magnitude next = kept % rest;
    kept = rest;
    rest = next;
  }
  return kept;
}

T common_multiple(T a, T b) {
  Magnitude divisor = common_divisor(a, b);
  return divisor == 0 ? T(0) : math_abs(T(Magnitude(math_abs(a)) / divisor) * b);
}

#ifdef MAY_FAULT
// GLSL leaves negative operands undefined, so this divides magnitudes.
T truncated_quotient(T a, T b) {
  if (b == T(0)) {
    report_fault(0, 0);
    return T(0);
  }
  T size = T(Magnitude(math_abs(a)) / Magnitude(math_abs(b)));
  return (a < T(0)) != (b < T(0)) ? -size : size;
}

T floored_quotient(T a, T b) {
  T whole = truncated_quotient(a, b);
  return whole - T(whole * b != a && (a < T(0)) != (b < T(0)));
}

T truncated_rest(T a, T b) { return a - b * truncated_quotient(a, b); }
T floored_rest(T a, T b) { return a - b * floored_quotient(a, b); }
#endif

#endif
