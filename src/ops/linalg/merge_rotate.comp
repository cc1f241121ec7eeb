// A thread undoes the rotations of deflation in one eigenvector.

#include "ops/linalg/merge.glsl"

void main() {
  int kept, column = find_pole(thread_index(), kept);
  if (kept < 0 || column >= mixture_size(1)) return;
  for (int k = INTEGER(COUNT, ROTATIONS) - 1; k >= 0; --k) {
    Index first = mixture_offset(INTEGER(DEFLATED_ROW, k), column);
    Index second = mixture_offset(INTEGER(KEPT_ROW, k), column);
    Real x = load_mixture_at(first), y = load_mixture_at(second);
    Real cosine = REAL(COSINE, k), sine = REAL(SINE, k);
    store_mixture_at(first, cosine * x + sine * y);
    store_mixture_at(second, cosine * y - sine * x);
  }
}
