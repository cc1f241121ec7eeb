#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T4 gates = lstm_gates(T4(from_both(0), from_both(1), from_both(2), from_both(3)));
  T memory = lstm_memory(gates, load_state(row, unit));
  store_cy(row, unit, memory);
  store_hy(row, unit, lstm_hidden(gates, memory));
  save(gates);
}
