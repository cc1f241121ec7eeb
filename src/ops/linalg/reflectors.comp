// Unpacks the vectors v that QR stores below the diagonal, and forms each v * conj(tau).

#include "glsl/element.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index batch = at[0], column = at[1], row = at[2];
  T value = row > column ? load_factors(batch, row, column) : as_T(row == column);
  store_vectors(batch, column, row, value);
  store_weighted(batch, column, row, math_mul(value, math_conj(load_tau(batch, column))));
}
