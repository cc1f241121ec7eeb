// Indices are only compared, so no value in them can lead out of bounds.

#include "ops/pool/window.glsl"

void main() {
  Index at[5];
  if (!find_channels(at)) return;
  Span box[3] = BOX(outputs_of, at);
  Index position = input_position(at[2], at[3], at[4]);
  T sums[CHANNELS], grads[CHANNELS];
  int64_t chosen[CHANNELS];
  FOR_CHANNELS(c) sums[c] = T(0);
  FOR_BOX(d, h, w, box) {
    LOAD_CHANNELS(i64vec4, chosen, indices, offset_indices(at[0], at[1], d, h, w))
    LOAD_CHANNELS(T4, grads, grad, offset_grad(at[0], at[1], d, h, w))
    FOR_CHANNELS(c) sums[c] += chosen[c] == position ? grads[c] : T(0);
  }
  STORE_CHANNELS(T4, sums, grad_input, offset_grad_input(at[0], at[1], at[2], at[3], at[4]))
}
