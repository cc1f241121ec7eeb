// Scans one chunk of the middle dimension a thread, and writes its values or only its total.

#include "glsl/element.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  T running = T(PRODUCT);
#ifdef HAS_carried
  if (at[1] > 0) running = load_carried(at[0], at[1] - 1, at[2]);
#endif
  for (Index i = at[1] * CHUNK; i < min((at[1] + 1) * CHUNK, source_size(1)); ++i) {
    T value = load_source(at[0], i, at[2]);
    running = PRODUCT == 1 ? running * value : running + value;
#ifdef HAS_target
    store_target(at[0], i, at[2], running);
#endif
  }
#ifdef HAS_totals
  store_totals(at[0], at[1], at[2], running);
#endif
}
