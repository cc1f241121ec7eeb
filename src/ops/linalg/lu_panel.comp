// Gaussian elimination with partial pivoting on up to WIDTH columns, which start at args.offset.
// A team of at least four works on each matrix, and a member keeps ROWS rows in registers. Rows are
// not swapped: each only notes the position that it would have.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"
#include "ops/linalg/pivot_search.glsl"

// With two, a step needs only one barrier.
shared T4 pivot_rows[2][WORKGROUP_SIZE / 4];
shared int pivot_places[2][WORKGROUP_SIZE / 4];
#define QUADS ((WIDTH + 3) / 4)
#define PIVOT_ROW(c) pivot_rows[j & 1][slot + (c) / 4][(c) % 4]

#define FOR_OWN_ROWS(r) [[unroll]] for (int r = 0; r < ROWS; ++r)
int place_of(int r) { return team_lane() + r * WORKGROUP_SIZE; }

void main() {
  Index matrix = team_row(workgroup_index());
  int lane = team_lane(), slot = int(team_row(0)) * QUADS, width = int(a_size(2));
  bool present = matrix < a_size(0);
  int first_zero = present && lane == 0 && args.offset > 0 ? load_info(matrix) : 0;

  // Each step drops the first column, so that one short loop serves them all.
  T held[ROWS][4 * QUADS];
  int position[ROWS];
  FOR_OWN_ROWS(r) {
    position[r] = present && place_of(r) < a_size(1) ? place_of(r) : -1;
    [[unroll]] for (int c = 0; c < 4 * QUADS; ++c) {
      bool exists = position[r] >= 0 && c < WIDTH && c < width;
      held[r][c] = exists ? load_a(matrix, place_of(r), c) : T(0);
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
        [[unroll]] for (int c = 0; c < WIDTH; c += 4) {
          pivot_rows[j & 1][slot + c / 4] = FOUR_OF(held[r], c);
        }
        pivot_places[j & 1][slot] = place_of(r);
      }
      position[r] = position[r] == chosen ? j : position[r] == j ? chosen : position[r];
    }
    barrier();

    // A driver may take a subnormal for zero in dividing, and not in comparing.
    bool vanishes = reciprocal_of(PIVOT_ROW(0)).divisor == T(0);
    T divisor = vanishes ? as_T(1) : PIVOT_ROW(0), factors[ROWS];
    if (vanishes && first_zero == 0) first_zero = int(args.offset) + j + 1;
    FOR_OWN_ROWS(r) {
      factors[r] = quotient(held[r][0], divisor);
      if (position[r] > j) store_a(matrix, place_of(r), j, factors[r]);
    }
    T4 above;
    [[unroll]] for (int c = 1; c < WIDTH; ++c) {
      if (c == 1 || c % 4 == 0) above = pivot_rows[j & 1][slot + c / 4];
      FOR_OWN_ROWS(r) held[r][c - 1] = held[r][c] - math_mul(factors[r], above[c % 4]);
    }
    if (present && lane < width - j) {
      store_a(matrix, pivot_places[j & 1][slot], j + lane, PIVOT_ROW(lane));
    }
    if (present && lane == 0) store_pivots(matrix, args.offset + j, args.offset + chosen + 1);
  }
  if (present && lane == 0) store_info(matrix, first_zero);
}
