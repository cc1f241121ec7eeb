#include "glsl/fault.glsl"

// The class of a sample, or -1 if it is ignored or out of range.
Index find_label(Index at[4]) {
  int64_t label = int64_t(load_target(at[0], 0, at[2], at[3]));
  if (label == args.ignore_index) return -1;
  if (label < 0 || label >= args.classes) {
    report_fault(label, args.classes);
    return -1;
  }
  return Index(label);
}

T class_weight(Index label) {
#ifdef HAS_weight
  return load_weight_at(label);
#else
  return 1;
#endif
}

#ifdef HAS_grad
// The gradient of a sample's score for its own class.
T label_gradient(Index at[4], Index label) {
  T grad = -load_grad(at[0], 0, at[2], at[3]);
#ifdef HAS_total_weight
  grad /= load_total_weight_at(0);
#endif
  return grad * class_weight(label);
}
#endif
