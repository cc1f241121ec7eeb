// Adds each fixed-point sum to its place in the table.

#include "engines/index/fixed_point.glsl"

// By its bits, since a power of two to multiply by may itself be out of range.
float scaled(float value, int shift) {
  if (value == 0) return value;
  uint bits = floatBitsToUint(value), fraction = bitfieldExtract(bits, 0, 23);
  int exponent = int(bitfieldExtract(bits, 23, 8)) + shift;
  uint size = exponent >= int(kNotFinite) ? kNotFinite << 23
              : exponent > 0              ? uint(exponent) << 23 | fraction
                                          : (fraction | 1u << 23) >> min(1 - exponent, 31);
  return uintBitsToFloat((bits & 1u << 31) | size);
}

float sum_of(uint exponent, uvec2 words) {
  if (exponent == kNotFinite) {
    return uintBitsToFloat(words.x == kPlusInfinity    ? 0x7f800000u
                           : words.x == kMinusInfinity ? 0xff800000u
                                                       : 0x7fc00000u);
  }
  return scaled(float(int64_t(packUint2x32(words))), int(exponent) - 127 - 23 - args.extra_bits);
}

void main() {
  Index place = thread_index();
  if (place >= table_size(0)) return;
  uint exponent = SUM_EXPONENT(place);
  if (exponent == 0) return;
  float sum = sum_of(exponent, uvec2(SUM_WORD(place, 0), SUM_WORD(place, 1)));
  store_table_at(place, load_table_at(place) + sum);
}
