// Packs the selected elements of a vector together, or else UNPACKS them.

#include "engines/scan/compaction.glsl"

bool find_move(int item, out Index from, out Index to) {
  return UNPACKS == 1 ? is_selected(item, to, from) : is_selected(item, from, to);
}

void main() {
  if (!number_tile()) return;
  Index from, to;
  T values[ITEMS];
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    bool moves = find_move(item, from, to);
    values[item] = load_source(moves ? from : 0);
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    if (!find_move(item, from, to)) continue;
    store_target(to, ADDS == 1 ? load_target(to) + values[item] : values[item]);
  }
}
