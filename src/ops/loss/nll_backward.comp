#include "ops/loss/label.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  T grad = 0;
  if (find_label(at) == at[1]) {
    grad = -load_grad(at[0], 0, at[2], at[3]);
#ifdef HAS_total_weight
    grad /= load_total_weight_at(0);
#endif
    grad *= class_weight(at[1]);
  }
  store_grad_input(at[0], at[1], at[2], at[3], grad);
}
