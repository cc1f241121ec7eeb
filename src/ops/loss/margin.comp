// Hinge losses between each label of a sample and each class that is not one. A sample has one
// label or, with LISTED, a list of them that ends at -1. A thread works on one class of one sample.

#include "glsl/element.glsl"
#include "glsl/fault.glsl"

Index row;

// -1 at the end of the list, or if the label is out of range.
Index label_at(Index position) {
  if (position >= labels_size(1)) return -1;
  int64_t label = load_labels(row, position);
  if (label >= -LISTED && label < scores_size(1)) return Index(label);
  report_fault(label, scores_size(1));
  return -1;
}

#define FOR_LABELS(label) for (Index i = 0, label = label_at(0); label >= 0; label = label_at(++i))

// The loss of a pair or, in the backward pass, its derivative by the other class's score.
T hinge(Index label, Index other) {
  T gap = args.margin - load_scores(row, label) + load_scores(row, other);
  if (!(gap > 0)) return 0;
#ifdef HAS_grad
  T value = POWER == 1 ? T(1) : 2 * gap;
#else
  T value = POWER == 1 ? gap : gap * gap;
#endif
#ifdef HAS_weight
  value *= load_weight(label);
#endif
  return value;
}

void main() {
  Index at[2];
  if (!find_element(at)) return;
  row = at[0];
  label_at(at[1]);  // the CPU also checks what follows the end of a list

  T sum = 0;
  int times_listed = 0;
  FOR_LABELS(label) {
    sum += hinge(label, at[1]);
    times_listed += int(label == at[1]);
  }
  if (times_listed > 0) sum = 0;

#ifdef HAS_grad
  for (Index other = 0; times_listed > 0 && other < scores_size(1); ++other) {
#if LISTED
    if (load_is_label(row, other) == 0) sum -= times_listed * hinge(at[1], other);
#else
    if (other != at[1]) sum -= hinge(at[1], other);
#endif
  }
  sum *= load_grad(row);
#elif LISTED
  store_is_label(row, at[1], times_listed > 0);
#endif
  store_result(row, at[1], sum / args.divisor);
}
