// Hinge losses between each label of a sample and each class that is not one. A sample has one
// label or, with LISTED, a list of them that ends at -1.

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

// The sum of hinge() over a label's pairs with every `step`th class from `first` on.
T sum_for_label(Index label, Index first, Index step) {
  int times_listed = 0;
  FOR_LABELS(listed) times_listed += int(listed == label);
  T sum = 0;
  for (Index other = first; other < scores_size(1); other += step) {
#if LISTED
    bool is_label = load_is_label(row, other) != 0;
#else
    bool is_label = other == label;
#endif
    T term = hinge(label, other);
    sum += is_label ? T(0) : term;
  }
  return times_listed * sum;
}
