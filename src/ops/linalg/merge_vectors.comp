// A team writes one eigenvector, in terms of the children's eigenvectors as deflation rotated them.

#include "engines/reduce/team.glsl"
#include "ops/linalg/merge.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

Real element(int i, int j, int kept) {
  if (max(i, j) >= kept) return Real(i == j);
  return REAL(EXACT_WEIGHT, i) / distance_to(REAL(POLE, i), REAL(ANCHOR, j), REAL(OFFSET, j));
}

void main() {
  int kept, j = find_pole(team_row(workgroup_index()), kept);
  int column = kept >= 0 ? INTEGER(RANK, j) - int(args.first) : -1;
  int rows = column >= 0 && column < mixture_size(1) ? width() : 0;
  Real squares = 0;
  for (int i = team_lane(); i < rows; i += team_size()) squares += squared_abs(element(i, j, kept));
  Real norm = accurate_sqrt(team_sum(squares));
  for (int i = team_lane(); i < rows; i += team_size()) {
    store_mixture_at(mixture_offset(INTEGER(ROW, i), column), quotient(element(i, j, kept), norm));
  }
}
