// Both passes add up a box of the source: the forward one inputs, the backward one outputs.

#include "ops/pool/window.glsl"
#include "ops/pool/teams.glsl"

#ifdef HAS_team_shift
T add(T a, T b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sum, T, add)
#endif

T counted(int axis, Index o) {
  Span span = inputs_of(axis, o);
  return T(COUNT_PADDING == 1 ? padded_size(axis, o) : max(span.end - span.first, 1));
}

T divisor(Index d, Index h, Index w) {
#ifdef HAS_divisor
  return args.divisor;
#else
  return (AXES == 3 ? counted(0, d) : T(1)) * counted(1, h) * counted(2, w);
#endif
}

void main() {
  Index at[5];
  if (!find_window(at)) return;
  T sums[CHANNELS], values[CHANNELS];
  FOR_CHANNELS(c) sums[c] = T(0);
#if BACKWARD
  Span box[3] = BOX(outputs_of, at);
#else
  Span box[3] = BOX(inputs_of, at);
#endif
  FOR_SHARE(d, h, w, box) {
    LOAD_CHANNELS(T4, values, source, offset_source(at[0], at[1], d, h, w))
    FOR_CHANNELS(c) sums[c] += BACKWARD == 1 ? values[c] / divisor(d, h, w) : values[c];
  }
#ifdef HAS_team_shift
  sums[0] = team_sum(sums[0]);
#endif
  if (!leads()) return;
  if (BACKWARD == 0) FOR_CHANNELS(c) sums[c] /= divisor(at[2], at[3], at[4]);
  STORE_CHANNELS(T4, sums, result, offset_result(at[0], at[1], at[2], at[3], at[4]))
}
