// Reads weights that are packed row after row in `b`; see PackedWeights. They count from its start.

#ifdef FLOAT8_BIAS
#include "glsl/float8.glsl"
#endif

// The four weights in the low end of a word, before their scale.
vec4 unpack_four(uint bits) {
#if defined(HAS_codes)
  uvec4 levels = uvec4(bits) >> uvec4(4, 0, 12, 8) & 15u;
  return vec4(load_codes_at(Index(levels.x)), load_codes_at(Index(levels.y)),
              load_codes_at(Index(levels.z)), load_codes_at(Index(levels.w)));
#elif PACKED_BITS == 4
  // Where it lies, each level becomes the units of a power of two. That needs no conversion.
  const vec4 POWERS = vec4(1 << 19, 1 << 23, 1 << 11, 1 << 15);
  uvec4 levels = uvec4(bits) & uvec4(0xf0, 0xf, 0xf000, 0xf00);
  return uintBitsToFloat(levels | floatBitsToUint(POWERS)) - (POWERS + 8);
#elif defined(FLOAT8_BIAS)
  return vec4(float8_value(bits & 0xffu), float8_value(bits >> 8 & 0xffu),
              float8_value(bits >> 16 & 0xffu), float8_value(bits >> 24));
#else
  return vec4(ivec4(uvec4(bits) << uvec4(24, 16, 8, 0)) >> 24);
#endif
}

// The scale and the zero of a weight's group.
vec2 scaling_of(Index weight) {
  vec2 scaling = vec2(1, 0);
#ifdef HAS_scales
  Index row = divide(weight, args.grouping[0]), group = peel(row, args.grouping[1]);
  scaling.x = load_scales(row, group);
#endif
#ifdef HAS_zeros
  scaling.y = load_zeros(row, group);
#endif
  return scaling;
}

vec4 scaled(vec4 values, vec2 scaling) {
  return PACKED_BITS == 4 ? values * scaling.x + scaling.y : values;
}

vec4 load4_weights(Index first) {
  uint bits = PACKED_BITS == 4 ? load_u16(args.b, first >> 2) : load_u32(args.b, first >> 2);
  return scaled(unpack_four(bits), scaling_of(first));
}

mat2x4 load8_weights(Index first) {
  uvec2 bits = PACKED_BITS == 4 ? uvec2(load_u32(args.b, first >> 3)) >> uvec2(0, 16)
                                : unpackUint2x32(load_u64(args.b, first >> 3));
  vec2 scaling = scaling_of(first);
  return mat2x4(scaled(unpack_four(bits.x), scaling), scaled(unpack_four(bits.y), scaling));
}
