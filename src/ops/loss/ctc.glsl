// A sample's states are its labels, with a blank before, between and after them. A path stays in
// its state, takes the next, or skips a blank between labels that differ.

#include "glsl/fault.glsl"
#include "glsl/math.glsl"

Index item, steps, states, first_target;

void select_item(Index index) {
  item = index;
  steps = Index(load_lengths(item, 0));
  states = 2 * Index(load_lengths(item, 1)) + 1;
  first_target = Index(load_lengths(item, 2));
}

Index class_of(Index state) {
  if ((state & 1) == 0) return args.blank;
  int64_t label = int64_t(load_targets_at(first_target + (state >> 1)));
  if (label >= 0 && label < log_probs_size(2)) return Index(label);
  report_fault(label, log_probs_size(2));
  return args.blank;
}

// The logarithm of a sum, from those of its terms.
T log_sum(T a, T b, T c) {
  T top = math_max(a, math_max(b, c));
  if (top == T_LOWEST) return top;
  return math_log(math_exp(a - top) + math_exp(b - top) + math_exp(c - top)) + top;
}
