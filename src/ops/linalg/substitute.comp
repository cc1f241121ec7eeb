// Forward substitution with a small lower triangle: a thread solves for one column of b.

#include "ops/linalg/arithmetic.glsl"

void main() {
  Index batch = thread_index();
  Index column = peel(batch, args.columns[0]);
  if (batch >= b_size(0)) return;
  T x[LEAF_ORDER];
  for (int i = 0; i < b_size(1); ++i) {
    T rest = load_b(batch, i, column);
    for (int k = 0; k < i; ++k) rest -= math_mul(load_a(batch, i, k), x[k]);
    x[i] = UNIT_DIAGONAL == 1 ? rest : quotient(rest, load_a(batch, i, i));
    store_b(batch, i, column, x[i]);
  }
}
