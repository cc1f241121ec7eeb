// Indices are only compared, so no value in them can lead out of bounds.

#include "ops/pool/window.glsl"

void main() {
  Index at[5];
  if (!find_element(at)) return;
  Span box[3] = BOX(outputs_of, at);
  Index position = input_position(at[2], at[3], at[4]);
  T sum = 0;
  FOR_BOX(d, h, w, box) {
    if (load_indices(at[0], at[1], d, h, w) == position) sum += load_grad(at[0], at[1], d, h, w);
  }
  store_grad_input(at[0], at[1], at[2], at[3], at[4], sum);
}
