// Factors a small lower triangle, which starts at args.offset. A thread keeps one row in registers.
// As in LAPACK, work stops at the first pivot that is not positive.

#include "ops/linalg/panel.glsl"

shared T pivot_row[WORKGROUP_SIZE];

void main() {
  int i = team_lane();
  int failed_at = owns(i) && args.offset > 0 ? load_info(own_matrix()) : 0;
  int length = owns(i) ? i + 1 : 0;
  T row[LEAF_ORDER];
  for (int k = 0; k < length; ++k) row[k] = GET(i, k);

  for (int j = 0; j < a_size(2); ++j) {
    bool working = owns(i) && failed_at == 0;
    if (working && i == j) {
      Real square = real_part(row[j]);
      for (int k = 0; k < j; ++k) {
        square -= squared_abs(row[k]);
        pivot_row[slot(k)] = row[k];
      }
      row[j] = as_T(square > 0 ? math_sqrt(square) : square);
      pivot_row[slot(j)] = row[j];
    }
    barrier();
    if (working && !(real_part(pivot_row[slot(j)]) > 0)) {
      failed_at = int(args.offset) + j + 1;
    } else if (working && i > j) {
      T rest = row[j];
      for (int k = 0; k < j; ++k) rest -= math_mul(row[k], math_conj(pivot_row[slot(k)]));
      row[j] = quotient(rest, pivot_row[slot(j)]);
    }
    barrier();
  }

  for (int k = 0; k < length; ++k) SET(i, k, row[k]);
  if (owns(0)) store_info(own_matrix(), failed_at);
}
