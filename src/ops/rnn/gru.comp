#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T4 gates = gru_gates(T4(from_both(0), from_both(1), from_hidden(2), from_input(2)));
  T old_hidden = load_state(row, unit);
  store_hy(row, unit, gru_hidden(gates, old_hidden));
  save(gates);
  store_saved(row, column(4), old_hidden);
}
