// Both passes add up a box of the source: the forward one inputs, the backward one outputs.

#include "ops/pool/window.glsl"

T counted(int axis, Index o) {
  Span span = inputs_of(axis, o);
  return T(COUNT_PADDING == 1 ? padded_size(axis, o) : max(span.end - span.first, 1));
}

T divisor(Index d, Index h, Index w) {
#ifdef HAS_divisor
  return args.divisor;
#else
  return (AXES == 3 ? counted(0, d) : T(1)) * counted(1, h) * counted(2, w);
#endif
}

void main() {
  Index at[5];
  if (!find_element(at)) return;
  T sum = 0;
#if BACKWARD
  Span box[3] = BOX(outputs_of, at);
  FOR_BOX(d, h, w, box) sum += load_source(at[0], at[1], d, h, w) / divisor(d, h, w);
#else
  Span box[3] = BOX(inputs_of, at);
  FOR_BOX(d, h, w, box) sum += load_source(at[0], at[1], d, h, w);
  sum /= divisor(at[2], at[3], at[4]);
#endif
  store_result(at[0], at[1], at[2], at[3], at[4], sum);
}
