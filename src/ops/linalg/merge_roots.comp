// A team finds the root of the secular equation that lies above its pole. It bisects the bits of
// the offset, which takes the same few steps however near the root is to a pole.

#include "engines/reduce/team.glsl"
#include "ops/linalg/merge.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

// Deflation leaves no root so near a pole, and the squared weights add up to 2 at most.
const Real LEAST_OFFSET = BY_WIDTH(1e-30, 1e-100lf), LARGEST_OFFSET = 4;

// It rises between poles.
Real secular(int poles, Real anchor, Real offset) {
  Real sum = 0;
  for (int i = team_lane(); i < poles; i += team_size()) {
    Real weight = REAL(WEIGHT, i);
    sum += weight * weight / distance_to(REAL(POLE, i), anchor, offset);
  }
  return 1 + team_sum(sum);
}

void main() {
  int kept, j = find_pole(team_row(workgroup_index()), kept);
  int poles = j < kept ? kept : 0;
  bool inner = j + 1 < kept;
  Real anchor = kept >= 0 ? REAL(POLE, j) : 0, direction = 1;
  Real reach = inner ? (REAL(POLE, j + 1) - anchor) / 2 : LARGEST_OFFSET;
  if (secular(poles, anchor, reach) < 0 && inner) {
    anchor = REAL(POLE, j + 1);
    direction = -1;
  }

  Bits low = bits_of(LEAST_OFFSET), high = bits_of(reach);
  for (int step = 0; step < T_BITS - 1; ++step) {
    Bits middle = (low + high) / 2;
    if (direction * secular(poles, anchor, direction * from_bits(middle)) < 0) low = middle;
    else high = middle;
  }
  if (kept < 0 || team_lane() > 0) return;
  store_reals(node, ANCHOR, j, anchor);
  store_reals(node, OFFSET, j, j < kept ? direction * from_bits(high) : 0);
}
