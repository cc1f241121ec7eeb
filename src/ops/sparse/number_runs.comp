// The mask marks where runs of equal indices start. Keeps those indices, and numbers the runs.

#include "engines/scan/compaction.glsl"

void main() {
  if (!number_tile()) return;
  for (int item = 0; item < ITEMS; ++item) {
    Index place, run;
    bool starts = is_selected(item, place, run);
    if (place < 0 || place >= args.elements) continue;
    store_runs_at(place, run + int(starts) - 1);
    for (Index d = 0; starts && d < indices_size(0); ++d) {
      store_merged(d, run, load_indices(d, load_order_at(place)));
    }
  }
}
