// Inductor draws a seed from the generator, and then asks for the numbers at each offset from it.

#include "glsl/philox.glsl"

// The offset is 4 * quad + lane. Four neighbours share one draw.
float generated_unit(int64_t seed, Index quad, int lane) {
  uint bits = philox(uint64_t(seed), 0, uint64_t(quad + (lane >> 2)))[lane & 3];
  return float(bits >> 8) / float(1 << 24);
}

T generated_normal(int64_t seed, Index offset) {
  return normal_from(philox(uint64_t(seed), 0, uint64_t(offset)));
}

int64_t generated_integer(int64_t seed, Index offset, int64_t low, int64_t high) {
  uint64_t word = packUint2x32(philox(uint64_t(seed), 0, uint64_t(offset)).xy);
  return low + int64_t(word % uint64_t(high - low));
}
