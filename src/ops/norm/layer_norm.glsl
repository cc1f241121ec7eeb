// Contiguous rows, a team to each.

#include "glsl/math.glsl"
#include "glsl/team.glsl"

T plus(T a, T b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sum, T, plus)

// This thread's columns. There are none in a row past the end.
#define FOR_COLUMNS(i, row) \
  for (Index i = team_lane(); row < args.rows && i < args.row_length; i += team_size())

T weighted(T value, Index column) {
#ifdef HAS_weight
  return value * load_weight_at(column);
#else
  return value;
#endif
}
