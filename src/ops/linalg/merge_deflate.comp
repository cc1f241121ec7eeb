// Sorts the eigenvalues of a node's two children into poles, and sets aside those that are
// eigenvalues already: a pole whose weight is negligible, or one of two close poles after a
// rotation has given their weight to the other. A workgroup fetches for the one thread that
// decides.

#include "ops/linalg/merge.glsl"

struct Pole {
  Real place, weight;
  int row;
};

shared Pole fetched[WORKGROUP_SIZE];
int kept = 0, deflated = 0, rotations = 0;

// Where the k-th lowest of the two sorted halves is.
int row_of_rank(int k) {
  int half_width = width() / 2, low = max(0, k - half_width), high = min(k, half_width);
  while (low < high) {
    int middle = (low + high) / 2;
    Real rival = load_values(node, half_width + k - 1 - middle);
    if (load_values(node, middle) <= rival) low = middle + 1;
    else high = middle;
  }
  int right = half_width + k - low;
  if (low == half_width || right == width()) return low == half_width ? right : low;
  return load_values(node, low) <= load_values(node, right) ? low : right;
}

// The weights are the first child's last row, and the second's first.
Pole fetch(int k, Real coupling) {
  int half_width = width() / 2, row = row_of_rank(k);
  Real weight = math_sqrt(abs(coupling));
  if (row < half_width) weight *= load_vectors(2 * node, half_width - 1, row);
  else weight *= sign(coupling) * load_vectors(2 * node + 1, 0, row - half_width);
  return Pole(load_values(node, row), weight, row);
}

void put(int i, Pole pole) {
  store_reals(node, POLE, i, pole.place);
  store_reals(node, WEIGHT, i, pole.weight);
  store_integers(node, ROW, i, pole.row);
}

void keep(Pole pole) { put(kept++, pole); }
void deflate(Pole pole) { put(width() - ++deflated, pole); }

void rotate_away(Pole last, inout Pole next, Real squares) {
  Real norm = accurate_sqrt(squares);
  Real cosine = quotient(next.weight, norm), sine = quotient(last.weight, norm);
  Real shift = sine * sine * (next.place - last.place);
  store_reals(node, COSINE, rotations, cosine);
  store_reals(node, SINE, rotations, sine);
  store_integers(node, DEFLATED_ROW, rotations, last.row);
  store_integers(node, KEPT_ROW, rotations, next.row);
  ++rotations;
  next = Pole(max(next.place - shift, last.place), norm, next.row);
  deflate(Pole(last.place + shift, 0, last.row));
}

void main() {
  node = workgroup_index();
  int thread = int(gl_LocalInvocationID.x);
  Real coupling = load_couplings(node);
  Pole last = Pole(0, 0, -1);
  for (int first = 0; first < width(); first += WORKGROUP_SIZE) {
    int count = min(WORKGROUP_SIZE, width() - first);
    if (thread < count) fetched[thread] = fetch(first + thread, coupling);
    barrier();
    for (int k = 0; thread == 0 && k < count; ++k) {
      // The matrix is scaled to about 1, so what is dropped is below its rounding error.
      Pole next = fetched[k];
      if (next.weight * next.weight * abs(coupling) <= T_EPSILON * T_EPSILON / 8) {
        deflate(next);
        continue;
      }
      if (last.row >= 0) {
        Real squares = last.weight * last.weight + next.weight * next.weight;
        Real leftover = (next.place - last.place) * abs(last.weight * next.weight);
        if (leftover <= T_EPSILON / 2 * squares) rotate_away(last, next, squares);
        else keep(last);
      }
      last = next;
    }
    barrier();
  }
  if (thread > 0) return;
  if (last.row >= 0) keep(last);
  store_integers(node, COUNT, KEPT, kept);
  store_integers(node, COUNT, ROTATIONS, rotations);
}
