#include "glsl/element.glsl"
#include "ops/loss/label.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  T grad = find_label(at) == at[1] ? label_gradient(at, at[1]) : T(0);
  store_grad_input(at[0], at[1], at[2], at[3], grad);
}
