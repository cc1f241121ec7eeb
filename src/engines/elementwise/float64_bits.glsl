// Conversions of float64's bits, and its reciprocal, rounded to even as the CPU's are.

const uint64_t FLOAT64_ONE = 1ul << 52;

uint64_t shift_right_rounded(uint64_t value, int shift) {
  uint64_t kept = value >> shift, lost = value - (kept << shift), tie = 1ul << (shift - 1);
  return kept + uint64_t(lost > tie || (lost == tie && (kept & 1ul) == 1ul));
}

// size * 2^exponent, which must be zero or a normal number.
uint64_t float64_from_parts(uint64_t size, int exponent, bool negative) {
  uint64_t sign_bit = uint64_t(negative) << 63;
  if (size == 0) return sign_bit;
  uvec2 halves = unpackUint2x32(size);
  int top = halves.y != 0 ? 32 + findMSB(halves.y) : findMSB(halves.x);
  uint64_t significand = top > 52 ? shift_right_rounded(size, top - 52) : size << (52 - top);
  // The leading one, and any carry of the rounding, add to the exponent.
  return sign_bit | ((uint64_t(top + exponent + 1022) << 52) + significand);
}

uint64_t float64_from_whole(uint64_t size, bool negative) {
  return float64_from_parts(size, 0, negative);
}

uint64_t float64_from_float32(uint bits) {
  int field = int(bits >> 23) & 0xff;
  if (field > 0 && field < 0xff) {  // a normal number only moves, and changes its exponent's bias
    uint high = ((bits & 0x7fffffffu) >> 3) + (uint(1023 - 127) << 20);
    return packUint2x32(uvec2(bits << 29, (bits & 0x80000000u) | high));
  }
  uint64_t fraction = bits & 0x7fffffu;
  if (field == 0xff) return (uint64_t(bits >> 31) << 63) | (0x7fful << 52) | (fraction << 29);
  return float64_from_parts(fraction, -149, bits >> 31 == 1);
}

uint float32_from_float64(uint64_t bits) {
  uint sign_bit = uint(bits >> 63) << 31;
  if (bits << 1 > 0x7fful << 53) return sign_bit | 0x7fc00000u;
  int field = (int(bits >> 52) & 0x7ff) - 1023 + 127;
  if (field >= 0xff) return sign_bit | 0x7f800000u;
  uint64_t significand = (bits & (FLOAT64_ONE - 1)) | FLOAT64_ONE;
  uint rounded = uint(shift_right_rounded(significand, min(29 + max(1 - field, 0), 63)));
  return sign_bit | ((uint(max(field - 1, 0)) << 23) + rounded);
}

uint64_t float64_reciprocal(uint64_t bits) {
  const uint64_t INFINITE = 0x7fful << 52;
  uint64_t size = bits & ~(1ul << 63), sign_bit = bits - size;
  if (size > INFINITE) return bits;
  if (size == INFINITE) return sign_bit;
  if (size <= FLOAT64_ONE >> 2) return sign_bit | INFINITE;

  int exponent = max(int(size >> 52), 1) - 1075;
  uint64_t divisor = size < FLOAT64_ONE ? size : (size & (FLOAT64_ONE - 1)) | FLOAT64_ONE;
  for (; divisor < FLOAT64_ONE; divisor <<= 1) --exponent;
  // Long division of 2^108. The lowest bit then records whether anything is left.
  uint64_t whole = 0, rest = FLOAT64_ONE;
  for (int place = 0; place < 57; ++place) {
    bool fits = rest >= divisor;
    whole = 2 * whole + uint64_t(fits);
    rest = 2 * (fits ? rest - divisor : rest);
  }
  whole |= uint64_t(rest != 0);
  if (exponent >= 970) return sign_bit | shift_right_rounded(whole, exponent - 966);  // subnormal
  return float64_from_parts(whole, -108 - exponent, sign_bit != 0);
}

// Truncates. What does not fit has no defined result on the CPU either.
uint64_t whole_from_float64(uint64_t bits) {
  int shift = (int(bits >> 52) & 0x7ff) - 1075;
  if (shift > 11) return 1ul << 63;
  uint64_t significand = (bits & (FLOAT64_ONE - 1)) | FLOAT64_ONE;
  uint64_t size = shift >= 0 ? significand << shift : significand >> min(-shift, 63);
  return bits >> 63 == 1 ? -size : size;
}

bool bool_from_float64(uint64_t bits) { return bits << 1 != 0; }
uint64_t encode_float32(T bits) { return float64_from_float32(uint(bits)); }
uint64_t encode_unsigned(T bits) { return float64_from_whole(uint64_t(bits), false); }
uint64_t encode_signed(T x) {
  return float64_from_whole(x < 0 ? -uint64_t(x) : uint64_t(x), x < 0);
}
