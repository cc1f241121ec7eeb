// The coordinates of the selected elements, as far as there are rows for them.

#include "engines/scan/compaction.glsl"

void main() {
  if (!number_tile()) return;
  for (int item = 0; item < ITEMS; ++item) {
    Index element, row;
    if (!is_selected(item, element, row) || row >= coordinates_size(0)) continue;
    [[unroll]] for (int d = RANK - 1; d > 0; --d) {
      Index coordinate = peel(element, args.shape[d]);
      store_coordinates(row, d, coordinate);
    }
    store_coordinates(row, 0, element);
  }
}
