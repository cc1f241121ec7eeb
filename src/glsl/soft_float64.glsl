// IEEE 754 arithmetic on the bits of doubles, rounded to even, with subnormals. Where a device needs
// it, gpu/soft_float64.cpp turns each instruction on doubles into a call of its soft_ function.

#ifndef SOFT_FLOAT64_GLSL
#define SOFT_FLOAT64_GLSL

// As a constant, a parameter is passed by value.
#define F64 const uint64_t
const uint64_t F64_SIGN = 1ul << 63, F64_UNIT = 1ul << 52, F64_INFINITY = 0x7fful << 52;
const uint64_t F64_NAN = 0xffful << 51, F64_ONE = 0x3fful << 52;

uint64_t soft_abs(F64 x) { return x & ~F64_SIGN; }
uint64_t soft_negate(F64 x) { return x ^ F64_SIGN; }
bool soft_isnan(F64 x) { return soft_abs(x) > F64_INFINITY; }
bool soft_isinf(F64 x) { return soft_abs(x) == F64_INFINITY; }

// Integers in the order of the numbers. Both zeros give 0.
int64_t soft_rank(F64 x) { return x >= F64_SIGN ? -int64_t(soft_abs(x)) : int64_t(x); }
bool soft_ordered(F64 x, F64 y) { return max(soft_abs(x), soft_abs(y)) <= F64_INFINITY; }
bool soft_less(F64 x, F64 y) { return all(bvec2(soft_ordered(x, y), soft_rank(x) < soft_rank(y))); }
bool soft_equal(F64 x, F64 y) { return all(bvec2(!soft_isnan(x), soft_rank(x) == soft_rank(y))); }
bool soft_at_most(F64 x, F64 y) {
  return all(bvec2(soft_ordered(x, y), soft_rank(x) <= soft_rank(y)));
}
bool soft_greater(F64 x, F64 y) { return soft_less(y, x); }
bool soft_at_least(F64 x, F64 y) { return soft_at_most(y, x); }
bool soft_unequal(F64 x, F64 y) { return !soft_equal(x, y); }

int soft_top_bit(F64 bits) {
  uvec2 halves = unpack32(bits);
  return findMSB(halves.y != 0 ? halves.y : halves.x) + (halves.y != 0 ? 32 : 0);
}

// The lowest bit records whether any was lost.
uint64_t soft_shift_down(F64 bits, const int wanted) {
  int shift = min(wanted, 63);
  uint64_t kept = bits >> shift;
  return kept | uint64_t(kept << shift != bits);
}

// A finite size that is not 0, as bits * 2^exponent with 53 bits.
uint64_t soft_unpack(F64 size, out int exponent) {
  int field = int(size >> 52), shift = max(52 - soft_top_bit(size), 0);
  exponent = max(field, 1) - 1075 - shift;
  return size << shift & F64_UNIT - 1 | F64_UNIT;
}

// The size nearest to bits * 2^exponent. The bits are below 2^63.
uint64_t soft_pack(F64 bits, const int exponent) {
  int top = max(soft_top_bit(bits), 0), field = exponent + top + 1023;
  uint64_t full = soft_shift_down(bits << 62 - top, max(1 - field, 0));
  // The leading one, and any carry of the rounding, add to the field.
  uint64_t size =
      (uint64_t(clamp(field, 1, 0x7ff) - 1) << 52) + (full + 0x1ff + (full >> 10 & 1) >> 10);
  return bits == 0 ? 0 : min(size, F64_INFINITY);
}

uint64_t soft_add(F64 x, F64 y) {
  bool swaps = soft_abs(x) < soft_abs(y), subtracts = (x ^ y) >= F64_SIGN;
  uint64_t large = swaps ? y : x, small = swaps ? x : y;
  ivec2 fields = ivec2(large >> 52, small >> 52) & 0x7ff, places = max(fields, 1);
  uint64_t a = soft_abs(large) - (uint64_t(places.x - 1) << 52) << 9;
  uint64_t b =
      soft_shift_down(soft_abs(small) - (uint64_t(places.y - 1) << 52) << 9, places.x - places.y);
  uint64_t sum = large & F64_SIGN | soft_pack(subtracts ? a - b : a + b, places.x - 1084);
  bool cancels = (x ^ y) == F64_SIGN;
  if (fields.x == 0x7ff) return cancels ? F64_NAN : large;
  return cancels ? 0 : sum;
}

uint64_t soft_subtract(F64 x, F64 y) { return soft_add(x, soft_negate(y)); }

uint64_t soft_multiply(F64 x, F64 y) {
  uint64_t large = max(soft_abs(x), soft_abs(y)), small = min(soft_abs(x), soft_abs(y));
  int first, second;
  u64vec2 a = u64vec2(unpack32(soft_unpack(large, first) << 5));
  u64vec2 b = u64vec2(unpack32(soft_unpack(small, second) << 5));
  uint64_t low = a.x * b.x, middle = a.x * b.y + a.y * b.x + (low >> 32);
  // All but the lowest 54 bits of the product.
  uint64_t high = (a.y * b.y << 10) + (middle >> 22) | uint64_t((middle << 42 | low << 32) != 0);
  uint64_t size = small == 0 ? 0 : soft_pack(high, first + second + 44);
  if (large >= F64_INFINITY) size = large > F64_INFINITY || small == 0 ? F64_NAN : large;
  return (x ^ y) & F64_SIGN | size;
}

// Each step takes 19 bits from a float's estimate. What is left is small, so wrapping does no harm.
uint64_t soft_divide(F64 x, F64 y) {
  uint64_t above = soft_abs(x), below = soft_abs(y), sign_bit = (x ^ y) & F64_SIGN;
  if (!soft_ordered(x, y) || (above == below && (above == 0 || above == F64_INFINITY))) {
    return F64_NAN;
  }
  if (above == F64_INFINITY || below == 0) return sign_bit | F64_INFINITY;
  if (above == 0 || below == F64_INFINITY) return sign_bit;
  int first, second;
  uint64_t rest = soft_unpack(above, first), divisor = soft_unpack(below, second), quotient = 0;
  float inverse = float(1 << 19) / float(int(divisor >> 25));
  for (int step = 0; step < 3; ++step) {
    uint64_t digit = uint64_t(int64_t(int(floor(float(int(int64_t(rest) >> 25)) * inverse))));
    quotient = (quotient << 19) + digit;
    rest = (rest << 19) - digit * divisor;
  }
  for (; int64_t(rest) < 0; rest += divisor) --quotient;
  for (; rest >= divisor; rest -= divisor) ++quotient;
  return sign_bit | soft_pack(quotient | uint64_t(rest != 0), first - second - 57);
}

// Two of Newton's steps, in floats, each add 18 bits to the root.
uint64_t soft_sqrt(F64 x) {
  if (soft_abs(x) == 0 || x == F64_INFINITY) return x;
  if (x > F64_INFINITY) return F64_NAN;
  int exponent;
  uint64_t square = soft_unpack(x, exponent);
  square <<= exponent & 1;
  float estimate = sqrt(float(int(square >> 24)) * 256);
  uint64_t root = uint64_t(int(estimate)) << 18;
  int64_t rest = int64_t((square << 20) - root * root);
  root += uint64_t(int64_t(int(float(int(rest >> 28)) * 512 / estimate)));
  rest = int64_t((square << 20) - root * root);
  root = (root << 18) + uint64_t(int64_t(int(float(int(rest >> 12)) * 2048 / estimate)));
  rest = int64_t((square << 56) - root * root);
  for (; rest < 0; rest += int64_t(2 * root + 1)) --root;
  for (; rest > int64_t(2 * root); rest -= int64_t(2 * root - 1)) ++root;
  return soft_pack(root | uint64_t(rest != 0), (exponent >> 1) - 28);
}

uint64_t soft_inversesqrt(F64 x) { return soft_divide(F64_ONE, soft_sqrt(x)); }

// GLSL lets it round twice.
uint64_t soft_fma(F64 x, F64 y, F64 z) { return soft_add(soft_multiply(x, y), z); }
uint64_t soft_min(F64 x, F64 y) { return soft_less(y, x) || soft_isnan(x) ? y : x; }
uint64_t soft_max(F64 x, F64 y) { return soft_less(x, y) || soft_isnan(x) ? y : x; }
uint64_t soft_clamp(F64 x, F64 low, F64 high) { return soft_min(soft_max(x, low), high); }
uint64_t soft_sign(F64 x) { return soft_abs(x) == 0 ? x : x & F64_SIGN | F64_ONE; }

uint64_t soft_trunc(F64 x) {
  int whole_bits = (int(x >> 52) & 0x7ff) - 1023;
  return x & (whole_bits < 0 ? F64_SIGN : ~(F64_UNIT - 1 >> min(whole_bits, 52)));
}

uint64_t soft_floor(F64 x) {
  uint64_t whole = soft_trunc(x);
  return x >= F64_SIGN && whole != x ? soft_subtract(whole, F64_ONE) : whole;
}

uint64_t soft_ceil(F64 x) { return soft_negate(soft_floor(soft_negate(x))); }
uint64_t soft_fract(F64 x) { return soft_subtract(x, soft_floor(x)); }

uint64_t soft_round(F64 x) {
  const uint64_t WHOLE = F64_ONE + (52ul << 52);
  if (soft_abs(x) >= WHOLE) return x;
  return x & F64_SIGN | soft_subtract(soft_add(soft_abs(x), WHOLE), WHOLE);
}

uint64_t soft_ldexp(F64 x, const int power) {
  if (soft_abs(x) == 0 || soft_abs(x) >= F64_INFINITY) return x;
  int exponent;
  uint64_t bits = soft_unpack(soft_abs(x), exponent);
  return x & F64_SIGN | soft_pack(bits, exponent + clamp(power, -4096, 4096));
}

// The two results of frexp().
int soft_exponent(F64 x) {
  int exponent;
  soft_unpack(soft_abs(x), exponent);
  return soft_abs(x) == 0 || soft_abs(x) >= F64_INFINITY ? 0 : exponent + 53;
}
uint64_t soft_mantissa(F64 x) { return soft_ldexp(x, -soft_exponent(x)); }

uint64_t soft_from_unsigned(F64 n) {
  int shift = int(n >> 63);
  return soft_pack(soft_shift_down(n, shift), shift);
}

uint64_t soft_from_signed(const int64_t n) {
  return n < 0 ? F64_SIGN | soft_from_unsigned(-uint64_t(n)) : soft_from_unsigned(uint64_t(n));
}

// Truncates. What does not fit has no defined result on the CPU either.
uint64_t soft_to_integer(F64 x) {
  int shift = (int(x >> 52) & 0x7ff) - 1075;
  if (shift > 11) return F64_SIGN;
  uint64_t size = (x & F64_UNIT - 1 | F64_UNIT) << max(shift, 0) >> clamp(-shift, 0, 63);
  return x >= F64_SIGN ? -size : size;
}

uint64_t soft_from_float(const float x) {
  uint bits = floatBitsToUint(x), size = bits & 0x7fffffffu;
  uint64_t wide = (uint64_t(size) << 29) + (size >= 0x7f800000u ? 0x700ul << 52 : 0x380ul << 52);
  if (size < 0x800000u) wide = soft_pack(size, -149);
  return uint64_t(bits >> 31) << 63 | wide;
}

float soft_to_float(F64 x) {
  int field = (int(x >> 52) & 0x7ff) - 1023 + 127;
  uint full = uint(soft_shift_down(x & F64_UNIT - 1 | F64_UNIT, 27 + max(1 - field, 0)));
  uint size = (uint(clamp(field, 1, 0xff) - 1) << 23) + (full + 1 + (full >> 2 & 1u) >> 2);
  return uintBitsToFloat(uint(x >> 63) << 31 |
                         (soft_isnan(x) ? 0x7fc00000u : min(size, 0x7f800000u)));
}

#if SOFT_FLOAT64
// The compiler drops what nothing calls. This call is taken out again, and then what is unused.
bool soft_keep() {
  uint64_t x = 0;
  x = soft_inversesqrt(x) + soft_fma(x, x, x) + soft_clamp(x, x, x) + soft_sign(x) + soft_ceil(x) +
      soft_fract(x) + soft_round(x) + soft_mantissa(x) + soft_from_signed(0) + soft_to_integer(x) +
      soft_from_float(soft_to_float(x));
  return soft_isinf(x) || soft_greater(x, x) || soft_at_least(x, x) || soft_unequal(x, x);
}
bool soft_kept = soft_keep();
#endif

#undef F64
#endif
