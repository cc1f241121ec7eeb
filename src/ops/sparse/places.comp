// Flattens each column of COO indices. A bad index counts as 0, so that later kernels stay inside.

#include "glsl/fault.glsl"

void main() {
  Index entry = thread_index();
  if (entry >= indices_size(1)) return;
  int64_t place = 0;
  [[unroll]] for (int d = 0; d < RANK; ++d) {
    int64_t index = load_indices(d, entry);
    if (index < 0 || index >= args.sizes[d]) {
      report_fault(index, args.sizes[d]);
      index = 0;
    }
    place = place * args.sizes[d] + index;
  }
  store_places_at(entry, place);
}
