// The gradients of key and value, from what each chunk of the queries has added to them. A row of
// `partials` has the key's features and then the value's. A thread takes four.

#include "glsl/element.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  Index feature = 4 * at[3];
  vec4 sum = vec4(0);
  for (Index chunk = 0; chunk < args.chunks; ++chunk) {
    sum += load4_partials_at(offset_partials(at[0], at[1], at[2], chunk, feature));
  }
  if (feature < args.key_width) {
    store4_grad_key_at(offset_grad_key(at[0], at[1], at[2], 0) + feature, sum);
  } else {
    store4_grad_value_at(offset_grad_value(at[0], at[1], at[2], 0) + feature - args.key_width, sum);
  }
}
