// Part of jacobi.comp: turns the orthogonal columns of A into left singular vectors.

#define U(i, k) A(i, sorted[own][k])

shared T overlaps[MATRICES][ORDER];
shared int least_rank;

// Makes column k a unit vector that is orthogonal to the earlier ones.
void complete_column(int k, bool wanted) {
  int own_rows = wanted ? rows : 0;
  // The axis that lies most outside their span.
  FOR_SHARE(i, own_rows) {
    Real inside = 0;
    for (int l = 0; l < k; ++l) inside += squared_abs(U(i, l));
    overlaps[own][i] = as_T(inside);
  }
  barrier();
  int axis = 0;
  for (int i = 1; i < own_rows; ++i) {
    if (real_part(overlaps[own][i]) < real_part(overlaps[own][axis])) axis = i;
  }
  FOR_SHARE(i, own_rows) U(i, k) = as_T(i == axis);
  barrier();
  // Gram and Schmidt's method is exact to rounding the second time.
  for (int pass = 0; pass < 2; ++pass) {
    FOR_SHARE(l, wanted ? k + 1 : 0) {
      T sum = T(0);
      for (int i = 0; i < rows; ++i) sum += math_mul(math_conj(U(i, l)), U(i, k));
      overlaps[own][l] = sum;
    }
    barrier();
    FOR_SHARE(i, own_rows) {
      T rest = U(i, k);
      Real squares = real_part(overlaps[own][k]);
      for (int l = 0; l < k; ++l) {
        rest -= math_mul(U(i, l), overlaps[own][l]);
        squares -= squared_abs(overlaps[own][l]);
      }
      U(i, k) = rest / sqrt(squares);
    }
    barrier();
  }
}

void find_left_vectors(int count) {
  int rank = 0;
  while (rank < columns && found[own][sorted[own][rank]] > 2 * NEGLIGIBLE) ++rank;
  FOR_SHARE(at, ORDER * rank) {
    int i = at % ORDER, k = at / ORDER;
    U(i, k) = quotient(U(i, k), as_T(found[own][sorted[own][k]]));
  }
  least_rank = count;
  barrier();
  if (thread == 0) atomicMin(least_rank, rank);
  barrier();
  for (int k = least_rank; k < count; ++k) complete_column(k, k >= rank);
}
