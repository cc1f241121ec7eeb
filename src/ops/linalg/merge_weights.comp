// A team finds the weight of its pole for which the computed roots are exact. Eigenvectors made
// from those are orthogonal however close the roots are (Gu and Eisenstat). It also sorts the
// roots.

#include "engines/reduce/team.glsl"
#include "ops/linalg/merge.glsl"

#define PLUS(x, y) ((x) + (y))
#define TIMES(x, y) ((x) * (y))
DECLARE_TEAM_REDUCTION(team_sum, int, PLUS)
DECLARE_TEAM_REDUCTION(team_product, T, TIMES)

Real root(int j) { return REAL(ANCHOR, j) + REAL(OFFSET, j); }

void main() {
  int kept, i = find_pole(team_row(workgroup_index()), kept);
  bool present = kept >= 0;
  Real pole = present ? REAL(POLE, i) : 0, value = present ? root(i) : 0, square = 1;
  int rank = 0;
  for (int j = team_lane(); present && j < width(); j += team_size()) {
    rank += int(root(j) == value ? j < i : root(j) < value);
    if (max(i, j) >= kept) continue;
    Real distance = distance_to(pole, REAL(ANCHOR, j), REAL(OFFSET, j));
    square *= j == i ? distance : quotient(distance, pole - REAL(POLE, j));
  }
  square = team_product(square);
  rank = team_sum(rank);
  if (!present || team_lane() > 0) return;
  store_reals(node, EXACT_WEIGHT, i, math_copysign(math_sqrt(abs(square)), REAL(WEIGHT, i)));
  store_integers(node, RANK, i, rank);
  store_values(node, rank, value);
}
