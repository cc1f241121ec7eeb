// Forward substitution with a lower triangle. A team solves for COLUMNS columns of b, and has a
// member for each row, and at least four.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"

// The steps by which loads run ahead.
#define AHEAD 4
#define FOR_STEPS(k) [[unroll]] for (int k = 0; k < AHEAD; ++k)
#define QUADS ((COLUMNS + 3) / 4)
#define FOR_COLUMNS(c) [[unroll]] for (int c = 0; c < COLUMNS; ++c)

// With two, a step needs only one barrier.
shared T4 solved[2][WORKGROUP_SIZE / 4 * QUADS];

void main() {
  Index matrix = team_row(workgroup_index());
  Index first_column = peel(matrix, args.groups[0]) * COLUMNS;
  int i = team_lane(), slot = int(team_row(0)) * QUADS, order = int(b_size(1));
  bool present = matrix < b_size(0) && i < order, divides = present && args.unit_diagonal == 0;
  Index columns = present ? b_size(2) - first_column : 0;

  T x[4 * QUADS];
  [[unroll]] for (int c = 0; c < 4 * QUADS; ++c) {
    x[c] = c < COLUMNS && c < columns ? load_b(matrix, i, first_column + c) : T(0);
  }
  Reciprocal diagonal = reciprocal_of(divides ? load_a(matrix, i, i) : as_T(1));

  int loads = present ? i : 0;
  T next[AHEAD];
  FOR_STEPS(k) next[k] = k < loads ? load_a(matrix, i, k) : T(0);
  for (int first = 0; first < order; first += AHEAD) {
    T row[AHEAD] = next;
    FOR_STEPS(k) {
      if (first + AHEAD + k < loads) next[k] = load_a(matrix, i, first + AHEAD + k);
    }
    FOR_STEPS(k) {
      if (i == first + k) {
        if (divides) FOR_COLUMNS(c) x[c] = quotient(x[c], diagonal);
        [[unroll]] for (int c = 0; c < COLUMNS; c += 4) solved[k & 1][slot + c / 4] = FOUR_OF(x, c);
      }
      barrier();
      if (i > first + k) {
        T4 known;
        FOR_COLUMNS(c) {
          if (c % 4 == 0) known = solved[k & 1][slot + c / 4];
          x[c] -= math_mul(row[k], known[c % 4]);
        }
      }
    }
  }
  FOR_COLUMNS(c) {
    if (c < columns) store_b(matrix, i, first_column + c, x[c]);
  }
}
