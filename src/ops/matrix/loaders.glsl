// Where the elements of the operands are. An element's address is split into the Place of its row
// and that of its k, so that a kernel works each out once and combines them cheaply.

struct Place {
  Index offset;
#ifdef WINDOW_RANK
  Index position[WINDOW_RANK];
#endif
};

Place place_at(Index offset) {
  Place place;
  place.offset = offset;
  return place;
}

#ifdef WINDOW_RANK
#include "ops/matrix/patches.glsl"
#else
Place a_row(Index batch, Index row) { return place_at(offset_a(batch, row, 0)); }
Place a_k(Index k) { return place_at(offset_a(0, 0, k)); }
bool a_exists(Place row, Place k) { return true; }
#endif

Place b_row(Index batch, Index row) { return place_at(offset_b(batch, row, 0)); }
Place b_k(Index k) { return place_at(offset_b(0, 0, k)); }
bool b_exists(Place row, Place k) { return true; }
