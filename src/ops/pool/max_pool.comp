#include "glsl/math.glsl"
#include "ops/pool/window.glsl"
#include "ops/pool/teams.glsl"
#ifdef HAS_samples
#include "ops/pool/fractional.glsl"
#endif

bool replaces(T value, T highest) { return is_above(value, highest) || math_isnan(value); }

#ifdef HAS_team_shift
struct Maximum {
  T value;
  Index position;
};

// What a pass in order would keep: the last NaN, or else the first of the highest.
Maximum higher(Maximum a, Maximum b) {
  Maximum early = a.position < b.position ? a : b, late = a.position < b.position ? b : a;
  if (a.position == b.position) return replaces(a.value, b.value) ? a : b;
  return replaces(late.value, early.value) ? late : early;
}

#ifdef SUBGROUP_SIZE
Maximum shuffle_xor(Maximum x, uint mask) {
  return Maximum(shuffle_xor(x.value, mask), shuffle_xor(x.position, mask));
}
#endif

DECLARE_TEAM_REDUCTION(team_maximum, Maximum, higher)
#endif

void main() {
  Index at[5];
  if (!find_window(at)) return;
#ifdef HAS_samples
  Span box[3] = {fractional_inputs(0, at), fractional_inputs(1, at), fractional_inputs(2, at)};
#else
  Span box[3] = BOX(inputs_of, at);
#endif
  T highest[CHANNELS], values[CHANNELS];
  Index positions[CHANNELS];
  FOR_CHANNELS(c) {
    highest[c] = T_LOWEST;
    positions[c] = input_position(box[0].first, box[1].first, box[2].first);
  }
  FOR_SHARE(d, h, w, box) {
    LOAD_CHANNELS(T4, values, source, offset_source(at[0], at[1], d, h, w))
    FOR_CHANNELS(c) if (replaces(values[c], highest[c])) {
      highest[c] = values[c];
      positions[c] = input_position(d, h, w);
    }
  }
#ifdef HAS_team_shift
  Maximum found = team_maximum(Maximum(highest[0], positions[0]));
  highest[0] = found.value;
  positions[0] = found.position;
#endif
  if (!leads()) return;
  STORE_CHANNELS(T4, highest, result, offset_result(at[0], at[1], at[2], at[3], at[4]))
  STORE_CHANNELS(i64vec4, positions, indices, offset_indices(at[0], at[1], at[2], at[3], at[4]))
}
