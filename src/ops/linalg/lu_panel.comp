// Gaussian elimination with partial pivoting on a few columns, which start at args.offset.

#include "ops/linalg/panel.glsl"

struct Candidate {
  Real size;
  Index row;
};

Candidate better(Candidate x, Candidate y) {
  return y.size > x.size || (y.size == x.size && y.row < x.row) ? y : x;
}

DECLARE_TEAM_REDUCTION(team_best, Candidate, better)
shared T pivot_row[WORKGROUP_SIZE], displaced_row[WORKGROUP_SIZE];

// As in LAPACK: the first of the largest |re| + |im|, and NaN only if it stands on the diagonal.
Index find_pivot(int j) {
  Candidate best = Candidate(Real(-1), Index(j));
  FOR_OWN_ROWS(i, j) {
    T value = GET(i, j);
    Real size = abs(real_part(value)) + abs(imaginary_part(value));
    best = better(best, Candidate(i == j && isnan(size) ? T_INFINITY : size, i));
  }
  return team_best(best).row;
}

void main() {
  int width = int(a_size(2));
  int first_zero = owns(0) && args.offset > 0 ? load_info(own_matrix()) : 0;
  for (int j = 0; j < width; ++j) {
    Index chosen = find_pivot(j);
    for (int c = 0; c < width; ++c) {
      if (owns(chosen)) pivot_row[slot(c)] = GET(chosen, c);
      if (owns(j)) displaced_row[slot(c)] = GET(j, c);
    }
    barrier();
    for (int c = 0; c < width; ++c) {
      if (owns(chosen)) SET(chosen, c, displaced_row[slot(c)]);
      if (owns(j)) SET(j, c, pivot_row[slot(c)]);
    }
    if (owns(j)) store_pivots(own_matrix(), j, args.offset + chosen + 1);

    T pivot = pivot_row[slot(j)];
    if (pivot == T(0) && first_zero == 0) first_zero = int(args.offset) + j + 1;
    FOR_OWN_ROWS(i, j + 1) {
      T factor = pivot == T(0) ? GET(i, j) : quotient(GET(i, j), pivot);
      SET(i, j, factor);
      for (int c = j + 1; c < width; ++c) {
        SET(i, c, GET(i, c) - math_mul(factor, pivot_row[slot(c)]));
      }
    }
  }
  if (owns(0)) store_info(own_matrix(), first_zero);
}
