// Gaussian elimination with partial pivoting on up to WIDTH columns, which start at args.offset.
// A team works on each matrix, and a member keeps ROWS rows in registers. Rows are not swapped:
// each only notes the position that it would have.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"
#include "ops/linalg/pivot_search.glsl"

// With two, a step needs only one barrier.
shared T pivot_rows[2][WORKGROUP_SIZE];
shared int pivot_places[2][WORKGROUP_SIZE];

#define FOR_OWN_ROWS(r) [[unroll]] for (int r = 0; r < ROWS; ++r)
int place_of(int r) { return team_lane() + r * WORKGROUP_SIZE; }

void main() {
  Index matrix = team_row(workgroup_index());
  int lane = team_lane(), slot = int(team_row(0)) * WIDTH, width = int(a_size(2));
  bool present = matrix < a_size(0);
  int first_zero = present && lane == 0 && args.offset > 0 ? load_info(matrix) : 0;

  // Each step drops the first column, so that one short loop serves them all.
  T held[ROWS][WIDTH];
  int position[ROWS];
  FOR_OWN_ROWS(r) {
    position[r] = present && place_of(r) < a_size(1) ? place_of(r) : -1;
    [[unroll]] for (int c = 0; c < WIDTH; ++c) {
      held[r][c] = position[r] >= 0 && c < width ? load_a(matrix, place_of(r), c) : T(0);
    }
  }

  for (int j = 0; j < width; ++j) {
    // As in LAPACK, NaN is chosen only if it is on the diagonal.
    Candidate best = Candidate(Real(-1), j);
    FOR_OWN_ROWS(r) {
      Real size = pivot_size(held[r][0]);
      if (position[r] == j && isnan(size)) size = T_INFINITY;
      if (position[r] >= j) best = better(best, Candidate(size, position[r]));
    }
    int chosen = team_best(best).position;
    FOR_OWN_ROWS(r) {
      if (position[r] == chosen) {
        [[unroll]] for (int c = 0; c < WIDTH; ++c) pivot_rows[j & 1][slot + c] = held[r][c];
        pivot_places[j & 1][slot] = place_of(r);
      }
      position[r] = position[r] == chosen ? j : position[r] == j ? chosen : position[r];
    }
    barrier();

    T pivot = pivot_rows[j & 1][slot], factors[ROWS];
    if (pivot == T(0) && first_zero == 0) first_zero = int(args.offset) + j + 1;
    FOR_OWN_ROWS(r) {
      factors[r] = pivot == T(0) ? held[r][0] : quotient(held[r][0], pivot);
      if (position[r] > j) store_a(matrix, place_of(r), j, factors[r]);
    }
    [[unroll]] for (int c = 1; c < WIDTH; ++c) {
      T above = pivot_rows[j & 1][slot + c];
      FOR_OWN_ROWS(r) held[r][c - 1] = held[r][c] - math_mul(factors[r], above);
    }
    if (present && lane < width - j) {
      store_a(matrix, pivot_places[j & 1][slot], j + lane, pivot_rows[j & 1][slot + lane]);
    }
    if (present && lane == 0) store_pivots(matrix, args.offset + j, args.offset + chosen + 1);
  }
  if (present && lane == 0) store_info(matrix, first_zero);
}
