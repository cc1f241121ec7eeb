// Distributions that take one draw for a value. `index` chooses the element's own random bits.

#include "glsl/philox.glsl"

#if T_IS_INTEGER

T random_integer(Index index, T base, T range) {
  return base + T(random_word(index) % uint64_t(range));
}

#else

T random_normal(Index index, T mean, T deviation) {
  return mean + deviation * random_normal(index);
}
T random_log_normal(Index index, T mean, T deviation) {
  return math_exp(random_normal(index, mean, deviation));
}
T random_exponential(Index index, T rate) { return random_exponential(index) / rate; }
T random_geometric(Index index, T rate) { return math_ceil(random_exponential(index, rate)); }
T random_cauchy(Index index, T median, T scale) {
  return median + scale * math_tan(T_PI * (random_unit(index) - 0.5 + T_EPSILON / 4));
}
bool random_bernoulli(Index index, T p) { return random_unit(index) < p; }

// Four neighbours share one draw, and a thread that takes them all works it out once.
T dropout(Index index, T x, T p, T scale, out T kept) {
  uint bits = random_bits(index & ~3)[int(index & 3)];
  kept = T(unit_from(uvec2(bits)) >= p);
  return x * kept * scale;
}
T rrelu(Index index, T x, T lower, T upper, out T slope) {
  slope = x <= 0 ? random_uniform(index, lower, upper) : T(1);
  return x * slope;
}

#ifdef MAY_FAULT
#include "ops/random/checks.glsl"

bool checked_bernoulli(Index index, T p) {
  return check(p >= 0 && p <= 1, p) && random_bernoulli(index, p);
}
#endif

#endif
