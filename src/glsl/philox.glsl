// Philox4x32-10 (Salmon et al., 2011). Each element has its own counter, so a draw depends only
// on the seed, the generator's offset and the element's index.

#ifndef PHILOX_GLSL
#define PHILOX_GLSL

uvec4 philox(uint64_t seed, uint64_t offset, uint64_t index) {
  uvec2 key = unpackUint2x32(seed);
  uvec4 counter = uvec4(unpackUint2x32(index), unpackUint2x32(offset));
  [[unroll]] for (int i = 0; i < 10; ++i) {
    uvec2 first = unpackUint2x32(uint64_t(counter.x) * 0xd2511f53ul);
    uvec2 second = unpackUint2x32(uint64_t(counter.z) * 0xcd9e8d57ul);
    counter = uvec4(second.y ^ counter.y ^ key.x, second.x, first.y ^ counter.w ^ key.y, first.x);
    key += uvec2(0x9e3779b9u, 0xbb67ae85u);
  }
  return counter;
}

#if T_IS_FLOATING
#include "glsl/trigonometry.glsl"

// In [0, 1), with as many bits as T holds.
T unit_from(uvec2 bits) {
  return BY_WIDTH(T(bits.x >> 8) / T(1 << 24), T(packUint2x32(bits) >> 11) / T(1ul << 53));
}

// Box and Muller. The quarter turns come from low bits that unit_from() drops.
T normal_from(uvec4 bits) {
  T sine = turned_sine(T_PI / 2 * (unit_from(bits.zw) - 0.5), bits.z);
  return math_sqrt(-2 * math_log(1 - unit_from(bits.xy))) * sine;
}

// Never 0, as its logarithm is often taken.
T exponential_from(uvec2 bits) {
  return max(-math_log1p(-unit_from(bits)), BY_WIDTH(3e-8, 5e-17lf));
}
#endif

// The rest is for a launch that has been given a state.
#if defined(HAS_philox_seed) || defined(HAS_stored_seed)

uvec4 philox(uint64_t index) {
#ifdef HAS_stored_seed
  return philox(load_stored_seed_at(0), load_stored_offset_at(0), index);
#else
  return philox(args.philox_seed, args.philox_offset, index);
#endif
}

uvec4 random_bits(Index index) { return philox(uint64_t(index)); }
uint64_t random_word(Index index) { return packUint2x32(random_bits(index).xy); }

#if T_IS_FLOATING
T random_unit(Index index) { return unit_from(random_bits(index).xy); }

// Rounding to the tensor's dtype must not reach the open end.
T random_uniform(Index index, T low, T high) {
  T value = narrow(fma(random_unit(index), high - low, low));
  return value >= narrow(high) ? low : value;
}

T random_normal(Index index) { return normal_from(random_bits(index)); }
T random_exponential(Index index) { return exponential_from(random_bits(index).xy); }
#endif

#endif

#endif
