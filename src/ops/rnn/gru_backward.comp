#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T reset = load_saved(row, column(0));
  T update = load_saved(row, column(1));
  T candidate = load_saved(row, column(2));
  T previous = load_saved(row, column(3));
  T recalled = load_saved(row, column(4));
  T grad = load_grad_hy(row, unit);

  T grad_candidate = grad * (1 - update) * (1 - candidate * candidate);
  T grads[3] = {grad_candidate * recalled * reset * (1 - reset),
                grad * (previous - candidate) * update * (1 - update), grad_candidate};
  [[unroll]] for (int gate = 0; gate < 3; ++gate) {
    store_grad_input_gates(row, column(gate), grads[gate]);
    store_grad_hidden_gates(row, column(gate), gate == 2 ? grads[gate] * reset : grads[gate]);
  }
  store_grad_hx(row, unit, grad * update);
}
