// A team of four finds one eigenvalue of a tridiagonal matrix, two bits at a time, by counting the
// eigenvalues below each member's guess.

#include "engines/reduce/team.glsl"
#include "glsl/math.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, int, PLUS)

// The matrix is scaled to about 1.
const Real LEAST_PIVOT = BY_WIDTH(1e-30, 1e-290lf), BEYOND_ALL = 1e30;
const Bits SIGN = Bits(1) << (T_BITS - 1);

// Keys rise with their numbers.
Real number_of(Bits key) {
  Real size = from_bits(min(key >= SIGN ? key - SIGN : SIGN - key, bits_of(BEYOND_ALL)));
  return key >= SIGN ? size : -size;
}

// By Sylvester's law, as many as the shifted matrix has negative pivots.
int count_below(Index matrix, Index order, Real shift) {
  int count = 0;
  Real fill = 0;
  for (Index i = 0; i < order; ++i) {
    Real pivot = load_bands(0, matrix, i) - shift - fill, off = load_bands(1, matrix, i);
    if (abs(pivot) < LEAST_PIVOT) pivot = LEAST_PIVOT;
    count += int(pivot < 0);
    fill = off * (off / pivot);
  }
  return count;
}

void main() {
  Index matrix = team_row(workgroup_index());
  Index k = peel(matrix, args.count[0]);
  Index order = matrix < bands_size(1) ? bands_size(2) : 0;
  Index rank = order - args.count[0].value + k;
  Bits key = 0;
  for (int bit = T_BITS - 2; bit >= 0; bit -= 2) {
    int below = count_below(matrix, order, number_of(key + (Bits(team_lane()) << bit)));
    key += Bits(team_sum(int(team_lane() > 0 && below <= rank))) << bit;
  }
  Real value = abs(number_of(key)) > 2 * LEAST_PIVOT ? number_of(key) : 0;
  if (order > 0 && team_lane() == 0) store_values(matrix, k, value);
}
