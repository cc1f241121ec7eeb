#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T grad_hidden = load_grad_hy(row, unit);
  T4 grads = gru_gradients(saved_gates(), load_saved(row, column(4)), grad_hidden);
  [[unroll]] for (int gate = 0; gate < 3; ++gate) {
    store_grad_input_gates(row, column(gate), grads.xyw[gate]);
    store_grad_hidden_gates(row, column(gate), grads[gate]);
  }
  store_grad_hx(row, unit, grad_hidden);
}
