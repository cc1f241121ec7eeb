// The mask marks where runs start. Gives those places, and for each input the number of its run.

#include "engines/scan/compaction.glsl"

void main() {
  if (!number_tile()) return;
  for (int item = 0; item < ITEMS; ++item) {
    Index place, run;
    bool starts = is_selected(item, place, run);
    if (starts) store_firsts_at(run, place);
    if (place == args.elements - 1) store_firsts_at(run + int(starts), args.elements);
#ifdef HAS_inverse
    if (place < 0 || place >= args.elements) continue;
#ifdef HAS_order
    place = Index(load_order_at(place));
#endif
    store_inverse_at(place, run + int(starts) - 1);
#endif
  }
}
