// Cholesky's method on up to WIDTH columns, which start at args.offset. A thread keeps one row in
// registers. Every team factors the diagonal block, the head, and has its own chunk of the rest.
// A step finishes four columns.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"

#define FOR_FOUR(k) [[unroll]] for (int k = 0; k < 4; ++k)

// The head's rows in those columns, from the diagonal down: before the step, and after it.
shared T4 corner[WORKGROUP_SIZE], finished[WORKGROUP_SIZE];

int failed_at;

// A root and its inverse, each with one correction. All threads wait for these few instructions.
Real inverse_root(Real x, out Real root) {
  Real inverse = BY_WIDTH(inversesqrt(x), 1 / sqrt(x));
  root = x * inverse;
  root = fma(fma(-root, root, x), inverse / 2, root);
  return fma(fma(-root, inverse, Real(1)), inverse, inverse);
}

// Every thread factors the corner at column j, and solves with it for its own row i.
T4 finish(T4 own, Index i, int j, int slot) {
  T4 block[4];
  FOR_FOUR(k) block[k] = corner[slot + k];
  FOR_FOUR(k) {
    Real pivot = real_part(block[k][k]), root;
    bool ordinary = pivot > 0 && pivot < T_INFINITY;
    bool first_failure = !(pivot > 0) && j + k < a_size(2) && failed_at == 0;
    failed_at = first_failure ? int(args.offset) + j + k + 1 : failed_at;
    Real inverse = inverse_root(pivot, root);
    inverse = ordinary ? inverse : 0;
    own[k] = i == j + k ? as_T(ordinary ? root : pivot) : own[k] * inverse;
    FOR_FOUR(m) block[m][k] *= inverse;
    FOR_FOUR(n) {
      if (n <= k) continue;
      own[n] -= math_mul(own[k], math_conj(block[n][k]));
      FOR_FOUR(m) block[m][n] -= math_mul(block[m][k], math_conj(block[n][k]));
    }
  }
  return own;
}

void main() {
  Index matrix = team_row(workgroup_index());
  Index chunk = peel(matrix, args.chunks[0]);
  int lane = team_lane(), slot = int(team_row(0)) * WIDTH;
  bool in_head = lane < WIDTH;
  Index i = in_head ? lane : lane + chunk * (team_size() - WIDTH);
  bool present = matrix < a_size(0) && i < a_size(1);
  bool reports = present && lane == 0 && chunk == 0;
  failed_at = reports && args.offset > 0 ? load_info(matrix) : 0;

  // Each step drops the first elements, so that one short loop serves all columns.
  T row[WIDTH];
  [[unroll]] for (int c = 0; c < WIDTH; ++c) {
    row[c] = present && c <= i ? load_a(matrix, i, c) : T(0);
  }

  for (int j = 0; j < a_size(2); j += 4) {
    if (lane >= j && lane < j + 4) corner[slot + lane - j] = FOUR_OF(row, 0);
    barrier();
    T4 own = finish(FOUR_OF(row, 0), i, j, slot);
    if (in_head && lane >= j) finished[slot + lane - j] = own;
    barrier();
    if (present && !in_head) {
      FOR_FOUR(k) store_a(matrix, i, j + k, own[k]);
    } else if (present && chunk == 0) {
      FOR_FOUR(k) if (j + k < a_size(2)) store_head(matrix, i, j + k, i >= j + k ? own[k] : T(0));
    }
    [[unroll]] for (int c = 4; c < WIDTH; ++c) {
      T4 other = finished[slot + c];
      row[c - 4] = row[c];
      FOR_FOUR(k) row[c - 4] -= math_mul(own[k], math_conj(other[k]));
    }
  }
  if (reports) store_info(matrix, failed_at);
}
