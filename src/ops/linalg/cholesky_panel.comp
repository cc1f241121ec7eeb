// Cholesky's method on up to WIDTH columns, which start at args.offset. A thread keeps one row in
// registers. Every team factors the diagonal block, the head, and has its own chunk of the rest.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"

// The head's column from the diagonal down. With two, a step needs only one barrier.
shared T columns[2][WORKGROUP_SIZE];

void main() {
  Index matrix = team_row(workgroup_index());
  Index chunk = peel(matrix, args.chunks[0]);
  int lane = team_lane(), slot = int(team_row(0)) * WIDTH;
  bool in_head = lane < WIDTH;
  Index i = in_head ? lane : lane + chunk * (team_size() - WIDTH);
  bool present = matrix < a_size(0) && i < a_size(1);
  bool reports = present && lane == 0 && chunk == 0;
  int failed_at = reports && args.offset > 0 ? load_info(matrix) : 0;

  // Each step drops the first element, so that one short loop serves all columns.
  T row[WIDTH];
  [[unroll]] for (int c = 0; c < WIDTH; ++c) row[c] = present && c <= i ? load_a(matrix, i, c) : T(0);

  for (int j = 0; j < a_size(2); ++j) {
    if (in_head && lane >= j) columns[j & 1][slot + lane - j] = row[0];
    barrier();
    Real pivot = real_part(columns[j & 1][slot]);
    if (failed_at == 0 && !(pivot > 0)) failed_at = int(args.offset) + j + 1;
    T first = row[0], factor = pivot > 0 ? quotient(first, as_T(pivot)) : T(0);
    [[unroll]] for (int c = 1; c < WIDTH; ++c) {
      row[c - 1] = row[c] - math_mul(factor, math_conj(columns[j & 1][slot + c]));
    }

    T root = as_T(accurate_sqrt(pivot));
    T value = pivot > 0 ? (i == j ? root : quotient(first, root)) : first;
    if (present && !in_head) store_a(matrix, i, j, value);
    if (present && in_head && chunk == 0) store_head(matrix, i, j, i >= j ? value : T(0));
  }
  if (reports) store_info(matrix, failed_at);
}
