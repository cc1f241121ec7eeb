// Forward substitution with a lower triangle. A team solves for COLUMNS columns of b, and has a
// member for each row, and at least four.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"

// The steps by which loads run ahead.
#define AHEAD 4

// With two, a step needs only one barrier.
shared T solved[2][WORKGROUP_SIZE / 4 * COLUMNS];

void main() {
  Index matrix = team_row(workgroup_index());
  Index first_column = peel(matrix, args.groups[0]) * COLUMNS;
  int i = team_lane(), slot = int(team_row(0)) * COLUMNS;
  bool present = matrix < b_size(0) && i < b_size(1);
  Index columns = present ? b_size(2) - first_column : 0;
  int length = present ? i : 0;

  T x[COLUMNS], next[AHEAD];
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
    x[c] = c < columns ? load_b(matrix, i, first_column + c) : T(0);
  }
  [[unroll]] for (int k = 0; k < AHEAD; ++k) next[k] = k < length ? load_a(matrix, i, k) : T(0);
  bool divides = present && args.unit_diagonal == 0;
  T diagonal = divides ? load_a(matrix, i, i) : as_T(1);

  for (int first = 0; first < b_size(1); first += AHEAD) {
    T row[AHEAD] = next;
    [[unroll]] for (int k = 0; k < AHEAD; ++k) {
      if (first + AHEAD + k < length) next[k] = load_a(matrix, i, first + AHEAD + k);
    }
    [[unroll]] for (int k = 0; k < AHEAD; ++k) {
      if (i == first + k) {
        [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
          if (divides) x[c] = quotient(x[c], diagonal);
          solved[k & 1][slot + c] = x[c];
        }
      }
      barrier();
      if (i > first + k) {
        [[unroll]] for (int c = 0; c < COLUMNS; ++c) x[c] -= math_mul(row[k], solved[k & 1][slot + c]);
      }
    }
  }
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
    if (c < columns) store_b(matrix, i, first_column + c, x[c]);
  }
}
