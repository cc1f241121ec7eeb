// A thread works on one class of one sample. If it leaves the labels, margin_labels.comp follows.

#include "glsl/element.glsl"
#include "ops/loss/margin.glsl"

void main() {
  Index at[2];
  if (!find_element(at)) return;
  row = at[0];
  label_at(at[1]);  // the CPU also checks what follows the end of a list

  T sum = 0;
  bool is_listed = false;
  FOR_LABELS(label) {
    sum += hinge(label, at[1]);
    is_listed = is_listed || label == at[1];
  }
  if (is_listed) sum = 0;

#ifdef HAS_grad
  if (is_listed && args.leaves_labels == 0) sum = -sum_for_label(at[1], 0, 1);
  sum *= load_grad(row);
#elif LISTED
  store_is_label(row, at[1], is_listed);
#endif
  store_result(row, at[1], sum / args.divisor);
}
