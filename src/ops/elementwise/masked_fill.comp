// Stores only where the mask is set.

#include "glsl/element.glsl"

void main() {
  Index at[ELEMENT_RANK];
  if (!find_element(at)) return;
  Index in_mask = 0, in_target = 0;
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) {
    in_mask += at[d] * mask_stride(d);
    in_target += at[d] * target_stride(d);
  }
  if (load_mask_at(in_mask) != 0) store_target_at(in_target, args.value);
}
