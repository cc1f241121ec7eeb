#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T gates[4];  // input, forget, candidate, output
  [[unroll]] for (int gate = 0; gate < 4; ++gate) {
    T sum = from_input(gate) + from_hidden(gate);
    gates[gate] = gate == 2 ? math_tanh(sum) : math_sigmoid(sum);
    store_saved(row, column(gate), gates[gate]);
  }
  T memory = gates[1] * load_state(row, unit) + gates[0] * gates[2];
  store_cy(row, unit, memory);
  store_hy(row, unit, gates[3] * math_tanh(memory));
}
