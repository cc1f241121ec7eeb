// Householder's QR of a few columns, with LAPACK's choice of reflectors I - tau v v^H.

#include "ops/linalg/panel.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)
DECLARE_TEAM_REDUCTION(team_max, Real, math_max)

Real norm_below_diagonal(int j) {
  Real largest = 0;
  FOR_OWN_ROWS(i, j + 1) largest = math_max(largest, math_abs(GET(i, j)));
  Real scale = power_of_two_near(team_max(largest));
  Real squares = 0;
  FOR_OWN_ROWS(i, j + 1) squares += squared_abs(GET(i, j) / scale);
  return scale * math_sqrt(real_part(team_sum(as_T(squares))));
}

T reflector(Index i, int j) { return i == j ? as_T(1) : GET(i, j); }

void main() {
  for (int j = 0; j < a_size(2); ++j) {
    Real below = norm_below_diagonal(j);
    T alpha = team_sum(owns(j) ? GET(j, j) : T(0));
    Real norm = math_hypot(math_abs(alpha), below);
    Real beta = real_part(alpha) < 0 ? norm : -norm;
    bool reflects = below != 0 || imaginary_part(alpha) != 0;
    T tau = reflects ? (as_T(beta) - alpha) / beta : T(0);
    if (owns(j)) store_tau(own_matrix(), j, tau);
    if (reflects) {
      FOR_OWN_ROWS(i, j) SET(i, j, i == j ? as_T(beta) : math_div(GET(i, j), alpha - as_T(beta)));
    }
    for (int c = j + 1; c < a_size(2); ++c) {
      T overlap = T(0);
      FOR_OWN_ROWS(i, j) overlap += math_mul(math_conj(reflector(i, j)), GET(i, c));
      T amount = math_mul(math_conj(tau), team_sum(overlap));
      if (reflects) {
        FOR_OWN_ROWS(i, j) SET(i, c, GET(i, c) - math_mul(reflector(i, j), amount));
      }
    }
  }
}
