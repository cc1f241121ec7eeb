// The gradient of the logits: what nll_backward.comp and the log-softmax would give in turn.

#include "engines/reduce/rows.glsl"
#include "ops/loss/label.glsl"

Vector scores[SLOTS];

void fetch(int slot, Index column) { scores[slot] = LOAD(scores, offset_of(column)); }

#if WIDTH == 1
T one_hot(Index place, T value) { return place == 0 ? value : T(0); }
#else
T4 one_hot(Index place, T value) {
  return mix(T4(0), T4(value), bvec4(place == 0, place == 1, place == 2, place == 3));
}
#endif

void main() {
  find_row(swept_workgroup());
  fetch_batch();
  Index at[4] = {row.outer, Index(0), Index(0), row.inner};
  Index label = find_label(at);
  T grad = label < 0 ? T(0) : label_gradient(at, label);
  FOR_SHARE {
    Vector of_scores = one_hot(label - column, grad);
    STORE(grad_input, offset_of(column), of_scores - exp_of(scores[slot]) * grad);
  }
}
