// One format of 8-bit float, which bind_float8() describes. All is done in integers, since a driver
// may flush subnormals.

const float FLOAT8_LEAST = 1.0 / float(1 << (FLOAT8_BIAS + FLOAT8_MANTISSA - 1));
const uint FLOAT8_REBIAS = uint(127 - FLOAT8_BIAS) << 23;
const int FLOAT8_DROPPED = 23 - FLOAT8_MANTISSA;
// Such formats have no negative zero.
const bool FLOAT8_UNSIGNED_ZERO = FLOAT8_NAN == 0x80;

float float8_value(uint code) {
  uint size = code & 0x7fu;
  uint bits = size >> FLOAT8_MANTISSA == 0 ? floatBitsToUint(float(size) * FLOAT8_LEAST)
                                           : (size << FLOAT8_DROPPED) + FLOAT8_REBIAS;
  if (size > FLOAT8_LARGEST) bits = size == FLOAT8_INFINITY ? 0x7f800000u : 0x7fc00000u;
  if (FLOAT8_UNSIGNED_ZERO && code == 0x80u) bits = 0x7fc00000u;
  return uintBitsToFloat((code & 0x80u) << 24 | bits);
}

uint float8_code(float value) {
  uint bits = floatBitsToUint(value), size = bits & 0x7fffffffu;
  uint code = (size - FLOAT8_REBIAS + (1u << (FLOAT8_DROPPED - 1)) - 1 +
               (size >> FLOAT8_DROPPED & 1u)) >> FLOAT8_DROPPED;
  if (size < FLOAT8_REBIAS + (1u << 23)) code = uint(roundEven(abs(value) * (1 / FLOAT8_LEAST)));
  if (code > FLOAT8_LARGEST) code = size > 0x7f800000u ? FLOAT8_NAN : FLOAT8_OVERFLOW;
  return FLOAT8_UNSIGNED_ZERO && code == 0 ? 0 : bits >> 24 & 0x80u | code;
}

float decode_float8(float code) { return float8_value(uint(code)); }
uint encode_float8(float value) { return float8_code(value); }
