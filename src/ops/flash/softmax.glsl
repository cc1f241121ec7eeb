// A running softmax keeps, for each row, a maximum, the total of the weights relative to it, and
// the weighted sums of the values. When keys are split, each chunk leaves these in `partials`,
// [batch, head, query, chunk, feature], as the sums followed by the maximum and the total.

#include "glsl/math.glsl"

const float LOG2_E = 1.44269504;

// The argument is a score less a maximum, so this needs none of math_exp's guards.
#define decay(x) exp2((x) * LOG2_E)

// A row that has seen only masked keys has weights of 0, not NaN.
float shift_of(float maximum) { return maximum == T_LOWEST ? 0 : maximum; }
float divisor_of(float total) { return total == 0 ? 1 : total; }
float logsumexp_of(float maximum, float total) {
  return maximum + math_log(divisor_of(total));
}
