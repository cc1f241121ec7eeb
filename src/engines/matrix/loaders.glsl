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
#include "engines/matrix/patches.glsl"
#else
Place a_row(Index batch, Index row) { return place_at(offset_a(batch, row, 0)); }
Place a_k(Index k) { return place_at(offset_a(0, 0, k)); }
bool a_exists(Place row, Place k) { return true; }
#endif

#ifdef PACKED_BITS
#include "engines/matrix/packed.glsl"
#define b_stride(d) (d == 2 ? Index(1) : d * args.depth)
#endif
#if B_IS_SPREAD
Place b_k(Index k) { return place_at(spread_offset(k)); }
#else
Place b_k(Index k) { return place_at(k * b_stride(2)); }
#endif
Place b_row(Index batch, Index row) { return place_at(batch * b_stride(0) + row * b_stride(1)); }
bool b_exists(Place row, Place k) { return true; }

T term(Place a_line, Place b_line, Index k) {
  Place a_depth = a_k(k);
  T a = a_exists(a_line, a_depth) ? load_a_at(a_line.offset + a_depth.offset) : T(0);
  return math_mul(a, load_b_at(b_line.offset + b_k(k).offset));
}
