#include "glsl/math.glsl"
#include "ops/pool/window.glsl"
#ifdef HAS_samples
#include "ops/pool/fractional.glsl"
#endif

void main() {
  Index at[5];
  if (!find_channels(at)) return;
#ifdef HAS_samples
  Span box[3] = {fractional_inputs(0, at), fractional_inputs(1, at), fractional_inputs(2, at)};
#else
  Span box[3] = BOX(inputs_of, at);
#endif
  T highest[CHANNELS], values[CHANNELS];
  Index positions[CHANNELS];
  FOR_CHANNELS(c) {
    highest[c] = T_LOWEST;
    positions[c] = input_position(box[0].first, box[1].first, box[2].first);
  }
  FOR_BOX(d, h, w, box) {
    LOAD_CHANNELS(T4, values, source, offset_source(at[0], at[1], d, h, w))
    FOR_CHANNELS(c) if (is_above(values[c], highest[c]) || math_isnan(values[c])) {
      highest[c] = values[c];
      positions[c] = input_position(d, h, w);
    }
  }
  STORE_CHANNELS(T4, highest, result, offset_result(at[0], at[1], at[2], at[3], at[4]))
  STORE_CHANNELS(i64vec4, positions, indices, offset_indices(at[0], at[1], at[2], at[3], at[4]))
}
