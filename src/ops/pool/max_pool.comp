#include "glsl/math.glsl"
#include "ops/pool/window.glsl"
#ifdef HAS_samples
#include "ops/pool/fractional.glsl"
#endif

void main() {
  Index at[5];
  if (!find_element(at)) return;
#ifdef HAS_samples
  Span box[3] = {fractional_inputs(0, at), fractional_inputs(1, at), fractional_inputs(2, at)};
#else
  Span box[3] = BOX(inputs_of, at);
#endif
  T highest = T_LOWEST;
  Index position = input_position(box[0].first, box[1].first, box[2].first);
  FOR_BOX(d, h, w, box) {
    T value = load_source(at[0], at[1], d, h, w);
    if (is_above(value, highest) || math_isnan(value)) {
      highest = value;
      position = input_position(d, h, w);
    }
  }
  store_result(at[0], at[1], at[2], at[3], at[4], highest);
  store_indices(at[0], at[1], at[2], at[3], at[4], position);
}
