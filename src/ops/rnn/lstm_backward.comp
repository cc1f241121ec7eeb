#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T grad_hidden = 0, grad_memory = 0;
#ifdef HAS_grad_hy
  grad_hidden = load_grad_hy(row, unit);
#endif
#ifdef HAS_grad_cy
  grad_memory = load_grad_cy(row, unit);
#endif
  T4 grads = lstm_gradients(saved_gates(), load_state(row, unit), load_cy(row, unit), grad_hidden,
                            grad_memory);
  [[unroll]] for (int gate = 0; gate < 4; ++gate) store_grad_gates(row, column(gate), grads[gate]);
  store_grad_cx(row, unit, grad_memory);
}
