// A thread works on one hidden unit of one sample.

#include "glsl/element.glsl"
#include "ops/rnn/gates.glsl"

Index row, unit;

bool find_unit() {
  Index at[2];
  bool found = find_element(at);
  row = at[0];
  unit = at[1];
  return found;
}

Index column(int block) { return block * args.element_shape[1].value + unit; }

#ifdef HAS_input_gates
T from_input(int gate) {
  T value = load_input_gates(row, column(gate));
#ifdef HAS_input_bias
  value += load_input_bias(column(gate));
#endif
  return value;
}

T from_hidden(int gate) {
  T value = load_hidden_gates(row, column(gate));
#ifdef HAS_hidden_bias
  value += load_hidden_bias(column(gate));
#endif
  return value;
}

T from_both(int gate) { return from_input(gate) + from_hidden(gate); }

void save(T4 gates) {
  [[unroll]] for (int gate = 0; gate < 4; ++gate) store_saved(row, column(gate), gates[gate]);
}
#else
T4 saved_gates() {
  T4 gates;
  [[unroll]] for (int gate = 0; gate < 4; ++gate) gates[gate] = load_saved(row, column(gate));
  return gates;
}
#endif
