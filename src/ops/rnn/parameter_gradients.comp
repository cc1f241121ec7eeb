// The gradients of a weight and its bias over few samples. A thread sums one element of the first,
// and those of the first column also store the second.

#include "glsl/element.glsl"

// Several loads are in flight at once.
#define UNROLL 8

Index at[2];
T weight = 0, bias = 0;

void accumulate(Index line) {
  T grad = load_grads(0, line, at[0]);
  weight = fma(grad, load_source(0, line, at[1]), weight);
  bias += grad;
}

void main() {
  if (!find_element(at)) return;
  Index line = 0;
  for (; line + UNROLL <= grads_size(1); line += UNROLL) {
    [[unroll]] for (int i = 0; i < UNROLL; ++i) accumulate(line + i);
  }
  for (; line < grads_size(1); ++line) accumulate(line);
  store_grad_weight(at[0], at[1], weight);
#ifdef HAS_grad_bias
  if (at[1] == 0) store_grad_bias_at(at[0], bias);
#endif
}
