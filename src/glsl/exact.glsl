// Operations whose every bit IEEE 754 fixes. They work on the bits, since drivers may be a few
// units off, and then 6 / 3 truncates to 1.

#ifndef EXACT_GLSL
#define EXACT_GLSL

#include "glsl/math.glsl"

Real math_fmod(Real x, Real y) {
  if (!math_isfinite(x) || isnan(y) || y == 0) return T_NAN;
  if (abs(x) < abs(y)) return x;
  int x_exponent, y_exponent;
  Bits divisor = significand_of(y, y_exponent), rest = significand_of(x, x_exponent);
  int shift = x_exponent - y_exponent;
  if (shift >= 0 && shift < FRACTION_BITS - 3 && divisor >> FRACTION_BITS == 1) {
    // So small a quotient is off by 1 at most, and the wrapped difference tells which way.
    Bits quotient = Bits(Real(rest) * power_of_two(shift) / Real(divisor));
    rest = (rest << shift) - quotient * divisor;
    rest = min(rest, min(rest + divisor, rest - divisor));
  } else {
    const int STEP = 63 - FRACTION_BITS;
    for (rest %= divisor; shift > 0; shift -= STEP) {
      rest = Bits((uint64_t(rest) << min(shift, STEP)) % divisor);
    }
  }
  return math_copysign(math_ldexp(Real(rest), y_exponent), x);
}

#if T_BITS == 64
Real rounded_div(Real x, Real y) { return x / y; }
Real rounded_sqrt(Real x) { return math_sqrt(x); }
#else

bool is_normal(float x) { return abs(x) >= uintBitsToFloat(0x00800000u) && abs(x) < T_INFINITY; }

// x * 2^shift - y * z. The terms wrap, which in Metal only unsigned ones may.
int remainder_of(int x, int shift, int y, int z) {
  return int((uint(x) << shift) - uint(y) * uint(z));
}

// Both correct the driver's estimate by its remainder, which is small enough for 32 bits.
float rounded_div(float x, float y) {
  int x_exponent, y_exponent;
  int dividend = int(significand_of(x, x_exponent)), divisor = int(significand_of(y, y_exponent));
  int shift = int(dividend < divisor);
  int field = x_exponent - y_exponent - shift + EXPONENT_BIAS;
  bool ordinary = is_normal(x) && is_normal(y) && field >= 1 && field <= 2 * EXPONENT_BIAS;
  if (!ordinary) return real_div(x, y);
  float inverse = 1 / float(divisor);
  int quotient = int(float(dividend << shift) * inverse * float(1 << 23));
  int rest = remainder_of(dividend, 23 + shift, quotient, divisor);
  int correction = int(floor(float(rest) * inverse));
  quotient += correction + int(2 * (rest - correction * divisor) > divisor);
  uint sign_bit = (floatBitsToUint(x) ^ floatBitsToUint(y)) & 0x80000000u;
  return uintBitsToFloat(sign_bit | uint(((field - 1) << 23) + quotient));
}

float rounded_sqrt(float x) {
  if (x < 0 || !is_normal(x)) return math_sqrt(x);
  int exponent;
  int square = int(significand_of(x, exponent));
  int shift = 24 - (exponent & 1);
  int root = int(sqrt(float(square) * float(1 << shift)));
  int rest = remainder_of(square, shift, root, root);
  root += int(floor(float(rest) / float(2 * root)));
  root += int(remainder_of(square, shift, root, root) > root);
  int field = ((exponent - shift) >> 1) + FRACTION_BITS + EXPONENT_BIAS;
  return intBitsToFloat(((field - 1) << 23) + root);
}

#endif

#endif
