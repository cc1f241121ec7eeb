// The pointwise steps of multinomial.

#include "ops/random/checks.glsl"

T checked_weight(T weight) {
  return check(weight >= 0 && weight < T_INFINITY, weight) ? weight : T(0);
}

// T holds the number of every category.
T checked_winner(T winner, T best_speed) { return check(best_speed > 0, best_speed) ? winner : T(0); }

#ifdef HAS_philox_seed
#include "glsl/philox.glsl"

// Zero only if the weight is, even where subnormals are flushed.
T random_speed(Index index, T weight) {
  T least = power_of_two(1 - EXPONENT_BIAS);
  return checked_weight(weight) > 0 ? max(weight / random_exponential(index), least) : T(0);
}
#endif
