// Circular functions, accurate for every argument.

#ifndef TRIGONOMETRY_GLSL
#define TRIGONOMETRY_GLSL

#include "glsl/math.glsl"

// The binary digits of 2/pi, after 64 zeros.
const uint TWO_OVER_PI[] = {
    0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
    0x3c439041u, 0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu,
    0xfe1deb1cu, 0xb129a73eu, 0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u,
    0x835339f4u, 0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu,
    0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u,
    0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu};

#define LIMBS BY_WIDTH(3, 6)
#define DIGITS BY_WIDTH(24, 53)

// Splits a large x into quarter turns (mod 4) and a rest within pi/4, as Payne and Hanek do:
// an integer product with just those digits of 2/pi that do not give whole turns.
Real reduce_large_angle(Real x, out uint quarters) {
  int exponent;
  uvec2 mantissa = unpackUint2x32(uint64_t(ldexp(frexp(x, exponent), DIGITS)));
  int first_digit = exponent - DIGITS + 62;
  int shift = first_digit % 32;

  uint product[LIMBS];  // the lowest limb first; the top two bits count quarter turns
  uint64_t carry = 0, upper = 0;
  [[unroll]] for (int limb = 0; limb < LIMBS; ++limb) {
    int word = first_digit / 32 + LIMBS - 1 - limb;
    uint64_t pair = packUint2x32(uvec2(TWO_OVER_PI[word + 1], TWO_OVER_PI[word]));
    uint64_t digits = pair << shift >> 32;
    uint64_t sum = digits * mantissa.x + (carry & 0xffffffffu) + (upper & 0xffffffffu);
    product[limb] = uint(sum);
    carry = (sum >> 32) + (carry >> 32) + (upper >> 32);
    upper = digits * mantissa.y;
  }

  bool rounds_up = (product[LIMBS - 1] & 0x20000000u) != 0;
  quarters = (product[LIMBS - 1] >> 30) + uint(rounds_up);
  Real rest = 0;
  [[unroll]] for (int limb = 0; limb < LIMBS; ++limb) {
    uint bits = rounds_up ? ~product[limb] : product[limb];
    rest = rest / Real(1ul << 32) + Real(limb == LIMBS - 1 ? bits & 0x3fffffffu : bits);
  }
  return (rounds_up ? -rest : rest) * (T_PI / Real(1u << 31));
}

// pi/2 in parts, all but the last so short that their products with a count of quarter turns are
// exact, whether or not fma() is fused (Cody and Waite).
#if T_BITS == 64
const Real QUARTER_TURN[] = {1.5707963267341256lf, 6.077100506303966e-11lf,
                             2.0222662487111665e-21lf, 8.4784276603689e-32lf};
#else
const Real QUARTER_TURN[] = {1.5703125,      4.84466553e-4,  -6.40749931e-7,
                             9.89530236e-10, 2.55795385e-12, 5.39030295e-15};
#endif

// Splits |x| into quarter turns (mod 4) and a rest of about pi/4 at most.
Real reduce_angle(Real x, out uint quarters) {
  Real turns = roundEven(abs(x) * (2 / T_PI)), rest = abs(x);
  [[unroll]] for (int i = 0; i < QUARTER_TURN.length(); ++i) {
    rest = fma(-turns, QUARTER_TURN[i], rest);
  }
  quarters = uint(turns);
  if (!(turns < BY_WIDTH(1 << 16, 1 << 20))) {
    rest = math_isfinite(x) ? reduce_large_angle(abs(x), quarters) : T_NAN;
  }
  return rest;
}

// The sine of `angle` plus some quarter turns, by Taylor's series.
Real turned_sine(Real angle, uint quarters) {
  bool cosine = (quarters & 1) == 1;
  Real square = -angle * angle, sum = 0;
  [[unroll]] for (int n = BY_WIDTH(10, 16); n >= 2; n -= 2) {
    sum = fma(sum, square, mix(INVERSE_FACTORIALS[n + 1], INVERSE_FACTORIALS[n], cosine));
  }
  Real value = fma(sum, square, Real(1)) * mix(angle, Real(1), cosine);
  return mix(value, -value, (quarters & 2) != 0);
}

Real math_sin(Real x) {
  uint quarters;
  Real rest = reduce_angle(x, quarters);
  return turned_sine(rest, quarters + 2 * uint(math_signbit(x)));
}

Real math_cos(Real x) {
  uint quarters;
  Real rest = reduce_angle(x, quarters);
  return turned_sine(rest, quarters + 1);
}

Real math_tan(Real x) {
  uint quarters;
  Real rest = reduce_angle(x, quarters);
  Real sine = turned_sine(rest, 0), cosine = turned_sine(rest, 1);
  bool odd = (quarters & 1) == 1;
  Real value = mix(sine, -cosine, odd) / mix(cosine, sine, odd);
  return mix(value, -value, math_signbit(x));
}

// For a slope from 0 to 1.
Real angle_of(Real slope) {
#if T_BITS == 64
  // Halving the angle twice makes the series short.
  Real scale = 1;
  [[unroll]] for (int i = 0; i < 2; ++i) {
    if (slope > 0.2) {
      slope /= 1 + sqrt(1 + slope * slope);
      scale *= 2;
    }
  }
  Real sum = 0;
  [[unroll]] for (int n = 23; n >= 1; n -= 2) sum = Real(1) / n - sum * slope * slope;
  return scale * slope * sum;
#else
  return fma(slope * slope * slope, fitted_atan(slope * slope), slope);
#endif
}

Real math_atan2(Real y, Real x) {
  if (isnan(x) || isnan(y)) return T_NAN;
  Real low = min(abs(x), abs(y)), high = max(abs(x), abs(y));
  Real slope = high == 0 ? Real(0) : (low == high ? Real(1) : real_div(low, high));
  Real angle = angle_of(slope);
  if (abs(y) > abs(x)) angle = T_PI / 2 - angle;
  return math_copysign(math_signbit(x) ? T_PI - angle : angle, y);
}

// sqrt(1 - x^2), without cancellation near 1.
Real other_leg(Real x) { return math_sqrt((1 - x) * (1 + x)); }

Real math_asin(Real x) { return math_atan2(x, other_leg(x)); }
Real math_acos(Real x) { return math_atan2(other_leg(x), x); }
Real math_atan(Real x) { return math_atan2(x, 1); }

#endif
