// Sums over every choice of one tap on each of the last three axes; see axis_map.h.

#include "engines/elementwise/channels.glsl"

#define IS_MAPPED(axis) (((MAPPED_AXES >> (axis)) & 1) == 1)
#define DIM(axis) max(ELEMENT_RANK - 3 + (axis), 0)

// An axis without a map has one tap, so that its loop compiles away.
#define FIRST_TAP(axis, row) \
  (IS_MAPPED(axis) ? Index(load_starts_at(args.first_row[axis] + at[DIM(axis)] + row)) : Index(row))
#define FOR_TAPS(tap, axis) for (Index tap = first[axis]; tap < end[axis]; ++tap)

Index tap_offset(int axis, Index tap) {
  return IS_MAPPED(axis) ? Index(load_sources_at(tap)) * source_stride(DIM(axis)) : 0;
}

#ifdef HAS_weights
T tap_weight(int axis, Index tap) { return IS_MAPPED(axis) ? load_weights_at(tap) : T(1); }
#endif

void main() {
  Index at[ELEMENT_RANK];
  if (!find_channels(at)) return;
  Index from = 0, to = 0, first[3], end[3];
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) {
    int axis = d - (ELEMENT_RANK - 3);
    if (axis < 0 || !IS_MAPPED(axis)) from += at[d] * source_stride(d);
    to += at[d] * result_stride(d);
  }
  [[unroll]] for (int axis = 0; axis < 3; ++axis) {
    first[axis] = FIRST_TAP(axis, 0);
    end[axis] = FIRST_TAP(axis, 1);
  }

  // A lone term is not added to anything, so that negative zeros and subnormals survive.
  T sums[CHANNELS], terms[CHANNELS];
  FOR_CHANNELS(c) sums[c] = T(0);
  bool empty = true;
  FOR_TAPS(d, 0) FOR_TAPS(h, 1) FOR_TAPS(w, 2) {
    Index offset = from + tap_offset(0, d) + tap_offset(1, h) + tap_offset(2, w);
    LOAD_CHANNELS(T4, terms, source, offset)
#ifdef HAS_weights
    T weight = tap_weight(0, d) * tap_weight(1, h) * tap_weight(2, w);
    FOR_CHANNELS(c) terms[c] *= weight;
#endif
    FOR_CHANNELS(c) sums[c] = empty ? terms[c] : sums[c] + terms[c];
    empty = false;
  }
#ifdef HAS_fraction_bits
  FOR_CHANNELS(c) {
    sums[c] = clamp((sums[c] + (1 << (args.fraction_bits - 1))) >> args.fraction_bits, 0, 255);
  }
#endif
  STORE_CHANNELS(T4, sums, result, to)
}
