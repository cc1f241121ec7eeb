// Each sample's loss and, for a reduction to follow, its weight.

#include "glsl/element.glsl"
#include "ops/loss/label.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  Index label = find_label(at);
  T weight = 0, loss = 0;
  if (label >= 0) {
    weight = class_weight(label);
    loss = -weight * load_scores(at[0], label, at[2], at[3]);
  }
  store_losses(at[0], 0, at[2], at[3], loss);
#ifdef HAS_weights
  store_weights_at(thread_index(), weight);
#endif
}
