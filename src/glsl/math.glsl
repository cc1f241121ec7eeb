// Functions with C's results, where GLSL's are loose, undefined or missing for doubles.
// Real is T, or the type of its parts if T is complex.

#ifndef MATH_GLSL
#define MATH_GLSL

#if !T_IS_INTEGER

#if T_BITS == 64
#define BY_WIDTH(for_float, for_double) for_double
#define Bits uint64_t
#define bits_of doubleBitsToUint64
#define from_bits uint64BitsToDouble
bool math_signbit(Real x) { return doubleBitsToInt64(x) < 0; }
#else
#define BY_WIDTH(for_float, for_double) for_float
#define Bits uint
#define bits_of floatBitsToUint
#define from_bits uintBitsToFloat
bool math_signbit(Real x) { return floatBitsToInt(x) < 0; }
#include "glsl/fitted/elementary.glsl"
#endif
#define FRACTION_BITS BY_WIDTH(23, 52)
#define EXPONENT_BIAS BY_WIDTH(127, 1023)

// The lf suffix keeps all digits for doubles, and a float32 kernel must not mention doubles.
#define T_INFINITY from_bits(BY_WIDTH(0x7f800000u, 0x7ff0000000000000ul))
#define T_NAN from_bits(BY_WIDTH(0x7fc00000u, 0x7ff8000000000000ul))
#define T_PI BY_WIDTH(3.14159265, 3.141592653589793lf)
#define T_LN2 BY_WIDTH(0.693147181, 0.6931471805599453lf)
#define T_SQRT_HALF BY_WIDTH(0.707106781, 0.7071067811865476lf)
#define T_INVERSE_SQRT_PI BY_WIDTH(0.564189584, 0.5641895835477563lf)
#define T_EULER_GAMMA BY_WIDTH(0.577215665, 0.5772156649015329lf)
#define T_EPSILON BY_WIDTH(1.1920929e-7, 2.220446049250313e-16lf)
#define T_HIGHEST T_INFINITY
#define T_LOWEST (-T_INFINITY)

bool math_isnan(Real x) { return isnan(x); }
bool math_isfinite(Real x) { return abs(x) < T_INFINITY; }
Real math_copysign(Real size, Real like) { return math_signbit(like) ? -abs(size) : abs(size); }
Real math_sqrt(Real x) { return x < 0 ? T_NAN : (x > 0 && x < T_INFINITY ? sqrt(x) : x); }
Real math_rsqrt(Real x) { return 1 / math_sqrt(x); }

#if T_BITS == 64
// Mesa's software driver leaves a double above 2^24 as it is, on processors without AVX-512.
Real math_trunc(Real x) {
  int exponent = int(bits_of(abs(x)) >> FRACTION_BITS) - EXPONENT_BIAS;
  int dropped = exponent < 0 ? 63 : max(FRACTION_BITS - exponent, 0);
  return from_bits(bits_of(x) >> dropped << dropped);
}
Real math_floor(Real x) { return math_trunc(x) > x ? math_trunc(x) - 1 : math_trunc(x); }
Real math_ceil(Real x) { return math_trunc(x) < x ? math_trunc(x) + 1 : math_trunc(x); }
Real math_round(Real x) {
  Real whole = math_trunc(x), rest = abs(x - whole);
  bool odd = whole != 2 * math_trunc(whole / 2);
  return rest > 0.5 || (rest == 0.5 && odd) ? whole + sign(x) : whole;
}
#else
#define math_trunc trunc
#define math_floor floor
#define math_ceil ceil
#define math_round roundEven
#endif

// An integer in the order of the numbers, the same for both zeros.
Bits rank_of(Real x) {
  const Bits SIZE = ~Bits(0) >> 1;
  return math_signbit(x) ? SIZE - (bits_of(x) & SIZE) : SIZE + (bits_of(x) & SIZE);
}

// Also for subnormals, which a driver's own comparison may take for zeros.
bool is_above(Real a, Real b) {
  Bits rank_a = rank_of(a), rank_b = rank_of(b);
  return a >= b && rank_a > rank_b;
}

// A finite |x| is the result times 2^exponent.
Bits significand_of(Real x, out int exponent) {
  const Bits ONE = Bits(1) << FRACTION_BITS;
  int field = int(bits_of(x) >> FRACTION_BITS) & (2 * EXPONENT_BIAS + 1);
  exponent = max(field, 1) - EXPONENT_BIAS - FRACTION_BITS;
  return (bits_of(x) & (ONE - 1)) | (field > 0 ? ONE : Bits(0));
}

// GLSL's may misread a subnormal, even where comparisons tell it from zero.
Real math_frexp(Real x, out int exponent) {
  Real whole = Real(significand_of(x, exponent));
  if (whole == 0 || !math_isfinite(x)) {
    exponent = 0;
    return x;
  }
  int digits;
  Real mantissa = frexp(whole, digits);
  exponent += digits;
  return math_copysign(mantissa, x);
}

// floor(log2 |x|), limited so that 2 to this power and its reciprocal are normal numbers.
int normal_exponent(Real x) {
  int field = int(bits_of(abs(x)) >> FRACTION_BITS);
  return clamp(field - EXPONENT_BIAS, 1 - EXPONENT_BIAS, EXPONENT_BIAS - 1);
}

// Zero below the normal numbers.
Real power_of_two(int exponent) {
  return from_bits(Bits(max(exponent + EXPONENT_BIAS, 0)) << FRACTION_BITS);
}

// The test keeps a compiler from regrouping a chain of these. `precise` would too, but in Metal it
// turns off optimisation.
Real scale_finite(Real x, Real factor) { return math_isfinite(x) ? x * factor : x; }

// GLSL's is undefined once 2^exponent itself is out of range.
Real math_ldexp(Real x, int exponent) {
  const int LIMIT = BY_WIDTH(120, 1000);
  int last = clamp(exponent, -LIMIT, LIMIT), middle = clamp(exponent - last, -LIMIT, LIMIT);
  int first = clamp(exponent - last - middle, -LIMIT, LIMIT);
  x = scale_finite(x, power_of_two(first));
  x = scale_finite(x, power_of_two(middle));
  return scale_finite(x, power_of_two(last));
}

const Real INVERSE_FACTORIALS[] = {
    1, 1, 0.5, Real(1) / 6, Real(1) / 24, Real(1) / 120, Real(1) / 720, Real(1) / 5040,
    Real(1) / 40320, Real(1) / 362880, Real(1) / 3628800, Real(1) / 39916800, Real(1) / 479001600,
    1 / Real(6227020800l), 1 / Real(87178291200l), 1 / Real(1307674368000l),
    1 / Real(20922789888000l), 1 / Real(355687428096000l)};

// e^x - 1 by Taylor's series, for |x| up to 1/2.
Real expm1_series(Real x) {
  Real sum = 0;
  [[unroll]] for (int n = BY_WIDTH(9, 15); n >= 2; --n) sum = fma(sum, x, INVERSE_FACTORIALS[n]);
  return x * fma(sum, x, Real(1));
}

Real math_exp(Real x) {
#if T_BITS == 64
  // ln 2 in two parts, the first short enough for its product to be exact.
  Real limited = clamp(x, -746.0lf, 710.0lf), k = roundEven(limited * (1 / T_LN2));
  Real rest = fma(-k, 1.9082149292705877e-10lf, fma(-k, 0.6931471803691238lf, limited));
  // 2^k may be out of range, so half of k goes straight into the exponent.
  int first = int(k) >> 1;
  Real scaled = from_bits(bits_of(1 + expm1_series(rest)) + (Bits(first) << FRACTION_BITS));
  return mix(scaled * power_of_two(int(k) - first), x, isnan(x));
#else
  // mix() needs no branch. NaN must survive either arm, since a driver that knows x to be negative
  // may drop the upper test.
  return mix(x * T_INFINITY, mix(exp(x), 0, x < -104), x <= 88.722839);
#endif
}

Real math_exp2(Real x) {
  if (!(abs(x) < 2000)) return x < 0 ? Real(0) : x * T_INFINITY;
  Real whole = roundEven(x);
  return math_ldexp(1 + expm1_series((x - whole) * T_LN2), int(whole));
}

Real math_expm1(Real x) { return abs(x) < 0.5 ? expm1_series(x) : math_exp(x) - 1; }

// log(1 + x), for 1 + x between the roots of 1/2 and 2.
Real log1p_series(Real x) {
#if T_BITS == 64
  Real u = x / (1 + x / 2);  // the logarithm is 2 atanh(u / 2); halving could make u subnormal
  Real sum = 0;
  [[unroll]] for (int n = 21; n >= 1; n -= 2) sum = fma(sum, u * u / 4, Real(1) / n);
  return u * sum;
#else
  return fma(x * x, fitted_log1p(x), x);
#endif
}

// The logarithm in the base in which 2 has `of_two` and e has `of_e`; exact for powers of 2.
Real scaled_log(Real x, Real of_two, Real of_e) {
  const Bits ONE = Bits(1) << FRACTION_BITS;
  // A subnormal's bits are its size in units of the least number.
  bool subnormal = bits_of(x) < ONE;
  Bits bits = mix(bits_of(x), bits_of(Real(bits_of(x))), subnormal);
  // Counted from the root of 1/2, the exponent leaves a mantissa that is as near 1 as can be.
  bits += bits_of(Real(1)) - bits_of(T_SQRT_HALF);
  Real mantissa = from_bits((bits & (ONE - 1)) + bits_of(T_SQRT_HALF));
  int bias = mix(EXPONENT_BIAS, 2 * EXPONENT_BIAS + FRACTION_BITS - 1, subnormal);
  int exponent = int(bits >> FRACTION_BITS) - bias;
  Real result = fma(Real(exponent), of_two, log1p_series(mantissa - 1) * of_e);
  bool is_ordinary = bits_of(x) - 1 < bits_of(T_INFINITY) - 1;
  return mix(mix(mix(x, T_NAN, x < 0), -T_INFINITY, x == 0), result, is_ordinary);
}

Real math_log(Real x) { return scaled_log(x, T_LN2, 1); }
Real math_log2(Real x) { return scaled_log(x, 1, 1 / T_LN2); }
Real math_log1p(Real x) { return x > -0.29 && x < 0.41 ? log1p_series(x) : math_log(1 + x); }

Real math_logaddexp(Real x, Real y) {
  return x == y && isinf(x) ? x : (x > y ? x : y) + math_log1p(math_exp(-abs(x - y)));
}

// e^|x| / 2, also where e^|x| overflows.
Real half_exp(Real x) {
  Real root = math_exp(abs(x) / 2);
  return scale_finite(root, 0.5) * root;
}

Real math_sinh(Real x) {
  Real grown = math_expm1(abs(x));
  return math_copysign(abs(x) > 20 ? half_exp(x) : (grown + grown / (grown + 1)) / 2, x);
}

Real math_cosh(Real x) {
  Real grown = math_exp(abs(x));
  return abs(x) > 20 ? half_exp(x) : (grown + 1 / grown) / 2;
}

#if T_BITS == 64
Real math_tanh(Real x) {
  if (abs(x) > 20) return math_copysign(1, x);
  Real grown = math_expm1(2 * abs(x));
  // Near 1 the gradient hangs on the last bits, which a quotient of large numbers would lose.
  return math_copysign(grown < 2 ? grown / (grown + 2) : 1 - 2 / (grown + 2), x);
}
#else
// Near 0, where the difference from 1 would cancel, by a minimax polynomial.
Real math_tanh(Real x) {
  Real size = abs(x), s = x * x;
  Real near = size + size * s * (-0.333332819 + s * (0.13331442 + s * (-0.0537397017 +
                            s * (0.0206390415 - s * 0.00570493353))));
  Real far = 1 - 2 / (exp2(min(size, 20) * (2 / T_LN2)) + 1);
  return math_copysign(size >= 0.625 ? far : near, x);
}
#endif

Real math_asinh(Real x) {
  if (abs(x) > 1e9) return math_copysign(math_log(abs(x)) + T_LN2, x);
  return math_copysign(math_log1p(abs(x) + x * x / (1 + sqrt(1 + x * x))), x);
}

Real math_acosh(Real x) {
  if (!(x >= 1)) return T_NAN;
  return x > 1e9 ? math_log(x) + T_LN2 : math_log1p(x - 1 + math_sqrt((x - 1) * (x + 1)));
}

Real math_atanh(Real x) {
  return abs(x) > 1 ? T_NAN : math_copysign(math_log1p(2 * abs(x) / (1 - abs(x))) / 2, x);
}

Real math_sigmoid(Real x) { return 1 / (1 + math_exp(-x)); }

// erf(x) e^(x^2), by a series without cancellation whose last term has x^last_power.
Real scaled_erf(Real x, int last_power) {
  Real sum = 1;
  [[unroll]] for (int n = last_power; n >= 3; n -= 2) sum = fma(sum, x * x * (Real(2) / n), Real(1));
  return 2 * T_INVERSE_SQRT_PI * x * sum;
}

// erfc(x) e^(x^2) for a positive x, by Laplace's continued fraction.
Real scaled_erfc(Real x, int depth) {
  Real fraction = x;
  for (int n = depth; n >= 1; --n) fraction = x + 0.5 * n / fraction;
  return T_INVERSE_SQRT_PI / fraction;
}

Real math_erf(Real x) {
  Real size = abs(x);
  if (size > BY_WIDTH(4, 6)) return math_copysign(1, x);
  Real bell = math_exp(-x * x);
  if (size < BY_WIDTH(0.75, 2.5)) return bell * scaled_erf(x, BY_WIDTH(17, 75));
#if T_BITS == 64
  Real tail = scaled_erfc(size, 40);
#else
  Real t = 1 / fma(size, 0.3275911, 1);  // Abramowitz and Stegun, 7.1.26
  Real tail = t * (0.254829592 +
                t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
#endif
  return math_copysign(1 - bell * tail, x);
}

Real math_pow(Real x, Real y) {
  if (y == 0 || x == 1 || (x == -1 && isinf(y))) return 1;
  bool whole = y == math_trunc(y);
  // By rank, since a comparison may take a subnormal for zero.
  if (rank_of(x) < rank_of(0) && x > -T_INFINITY && !whole) return T_NAN;
  Real size = 1;
  if (whole && abs(y) <= 64) {  // exact where the result can be
    Real square = y < 0 ? 1 / abs(x) : abs(x);
    for (int bits = int(abs(y)); bits > 0; bits >>= 1, square *= square) {
      if ((bits & 1) == 1) size *= square;
    }
  } else {
    size = math_exp(y * math_log(abs(x)));
  }
  bool odd = whole && y * 0.5 != math_trunc(y * 0.5);
  return odd ? math_copysign(size, x) : size;
}

Real math_hypot(Real x, Real y) {
  if (isinf(x) || isinf(y)) return T_INFINITY;
  if (isnan(x) || isnan(y)) return T_NAN;
  // Scaling by a power of two is exact, and keeps the squares in range.
  int exponent = normal_exponent(max(abs(x), abs(y)));
  x *= power_of_two(-exponent);
  y *= power_of_two(-exponent);
  return math_sqrt(x * x + y * y) * power_of_two(exponent);
}

Real math_abs(Real x) { return abs(x); }

#if T_IS_COMPLEX
Real math_abs(T z) { return math_hypot(z.x, z.y); }
bool math_isfinite(T z) { return math_isfinite(z.x) && math_isfinite(z.y); }
bool math_isnan(T z) { return isnan(z.x) || isnan(z.y); }
#endif

#else  // integers

#if defined(DTYPE_u32) || defined(DTYPE_u64)
#define T_LOWEST T(0)
#else
#define T_LOWEST (T(1) << (T_BITS - 1))
#endif
#define T_HIGHEST (~T_LOWEST)

bool math_isnan(T x) { return false; }
T rank_of(T x) { return x; }
bool is_above(T a, T b) { return a > b; }

#include "glsl/integer_math.glsl"

#endif

// These pass NaN on; GLSL's may drop it.
Real math_max(Real a, Real b) { return a > b || math_isnan(a) ? a : b; }
Real math_min(Real a, Real b) { return a < b || math_isnan(a) ? a : b; }

// The same, at a little more cost, where the chosen number is itself the result.
Real exact_max(Real a, Real b) { return is_above(a, b) || math_isnan(a) ? a : b; }
Real exact_min(Real a, Real b) { return is_above(b, a) || math_isnan(a) ? a : b; }

#endif
