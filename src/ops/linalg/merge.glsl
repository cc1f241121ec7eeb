// What the kernels of a merge pass on. For each node it solves the eigenproblem of
// diag(poles) + weights weights^T. The poles that remain after deflation come first, rising.

#include "ops/linalg/arithmetic.glsl"

// Lines of `reals`. An eigenvalue is its nearest pole, the anchor, and an offset from that: so its
// distance from any pole is known to full precision.
#define POLE 0
#define WEIGHT 1
#define ANCHOR 2
#define OFFSET 3
#define EXACT_WEIGHT 4
#define COSINE 5
#define SINE 6

// Lines of `integers`.
#define ROW 0   // of a pole, among the children's eigenvalues
#define RANK 1  // of an eigenvalue
#define DEFLATED_ROW 2
#define KEPT_ROW 3
#define COUNT 4

// Places in the line of counts.
#define KEPT 0
#define ROTATIONS 1

Index node;
#define REAL(line, i) load_reals(node, line, i)
#define INTEGER(line, i) load_integers(node, line, i)
int width() { return int(reals_size(2)); }

// For kernels with a worker for each pole. Returns its number, and how many poles the node keeps.
int find_pole(Index worker, out int kept) {
  node = worker;
  int pole = int(peel(node, args.width[0]));
  kept = node < reals_size(0) ? INTEGER(COUNT, KEPT) : -1;
  return pole;
}

// From an eigenvalue. The test keeps a compiler from adding the offset to its anchor first.
Real distance_to(Real pole, Real anchor, Real offset) {
  Real gap = pole - anchor;
  return (abs(gap) > 0 ? gap : 0) - offset;
}

#ifdef HAS_mixture
// It is [child, column, the child's row].
Index mixture_offset(int row, int column) {
  int child = int(row >= width() / 2);
  return offset_mixture(2 * node + child, column, row - child * (width() / 2));
}
#endif
