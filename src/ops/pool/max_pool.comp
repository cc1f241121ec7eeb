#include "glsl/math.glsl"
#include "ops/pool/window.glsl"

void main() {
  Index at[5];
  if (!find_element(at)) return;
  Span box[3] = BOX(inputs_of, at);
  T highest = T_LOWEST;
  Index position = input_position(box[0].first, box[1].first, box[2].first);
  FOR_BOX(d, h, w, box) {
    T value = load_source(at[0], at[1], d, h, w);
    if (value > highest || math_isnan(value)) {
      highest = value;
      position = input_position(d, h, w);
    }
  }
  store_result(at[0], at[1], at[2], at[3], at[4], highest);
  store_indices(at[0], at[1], at[2], at[3], at[4], position);
}
