#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T reset = math_sigmoid(from_input(0) + from_hidden(0));
  T update = math_sigmoid(from_input(1) + from_hidden(1));
  T recalled = from_hidden(2);
  T candidate = math_tanh(from_input(2) + reset * recalled);
  T previous = load_state(row, unit);
  store_hy(row, unit, candidate + update * (previous - candidate));

  T values[5] = {reset, update, candidate, previous, recalled};
  [[unroll]] for (int block = 0; block < 5; ++block) store_saved(row, column(block), values[block]);
}
