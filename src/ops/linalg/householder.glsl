#include "ops/linalg/arithmetic.glsl"

// LAPACK's reflector I - tau v v^H, whose adjoint turns a column into (beta, 0, ...). The head of v
// is 1, and the rest is the column's times `scale`.
struct Reflector {
  Real beta;
  T tau;
  T scale;
};

// `squares` are those below the head. Columns are scaled so that one whose squares underflow is
// negligible.
Reflector reflector_for(T head, Real squares) {
  Real all_squares = squared_abs(head) + squares;
  if ((squares == 0 && imaginary_part(head) == 0) || all_squares < BY_WIDTH(1e-30, 1e-280lf)) {
    return Reflector(real_part(head), T(0), T(0));
  }
  Real norm = accurate_sqrt(all_squares);
  T beta = as_T(real_part(head) < 0 ? norm : -norm);
  return Reflector(real_part(beta), quotient(beta - head, beta), quotient(as_T(1), head - beta));
}

// The multiple of v that the adjoint takes from another column. `overlap` is the inner product of
// the two columns below their heads.
T amount_for(Reflector h, T head, T overlap) {
  if (h.tau == T(0)) return T(0);
  return math_mul(math_conj(h.tau), head + math_mul(math_conj(h.scale), overlap));
}
