#include "ops/rnn/cell.glsl"

void main() {
  if (!find_unit()) return;
  T admit = load_saved(row, column(0));
  T forget = load_saved(row, column(1));
  T candidate = load_saved(row, column(2));
  T reveal = load_saved(row, column(3));
  T squashed = math_tanh(load_cy(row, unit));

  T grad_hidden = 0;
#ifdef HAS_grad_hy
  grad_hidden = load_grad_hy(row, unit);
#endif
  T grad_memory = grad_hidden * reveal * (1 - squashed * squashed);
#ifdef HAS_grad_cy
  grad_memory += load_grad_cy(row, unit);
#endif

  store_grad_gates(row, column(0), grad_memory * candidate * admit * (1 - admit));
  store_grad_gates(row, column(1), grad_memory * load_state(row, unit) * forget * (1 - forget));
  store_grad_gates(row, column(2), grad_memory * admit * (1 - candidate * candidate));
  store_grad_gates(row, column(3), grad_hidden * squashed * reveal * (1 - reveal));
  store_grad_cx(row, unit, grad_memory * forget);
}
