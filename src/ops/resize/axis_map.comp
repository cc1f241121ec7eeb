// Sums over every choice of one tap on each of the last three axes; see axis_map.h.

#include "engines/elementwise/channels.glsl"

#define DIM(axis) max(ELEMENT_RANK - 3 + (axis), 0)

struct Row {
  Index first, end, weights, spacing;
};

// An axis without a map has one tap, so that its loop compiles away.
Row rows[3] = Row[3](Row(0, 1, 0, 0), Row(0, 1, 0, 0), Row(0, 1, 0, 0));

#define LOAD_ROW(axis)                                                             \
  {                                                                                \
    i64vec4 row = i64vec4(load4_rows##axis##_at(4 * at[DIM(axis)]));               \
    rows[axis] = Row(Index(row.x), Index(row.y), Index(row.z), Index(row.w));      \
    at[DIM(axis)] = rows[axis].first;                                              \
  }
#define FOR_TAPS(tap, axis) for (Index tap = 0; tap < rows[axis].end - rows[axis].first; ++tap)
#define WEIGHT(axis, tap) load_weights##axis##_at(rows[axis].weights + tap * rows[axis].spacing)

void weigh(inout T terms[CHANNELS], Index d, Index h, Index w) {
#if defined(HAS_weights0) || defined(HAS_weights1) || defined(HAS_weights2)
  T weight = T(1);
#ifdef HAS_weights0
  weight *= WEIGHT(0, d);
#endif
#ifdef HAS_weights1
  weight *= WEIGHT(1, h);
#endif
#ifdef HAS_weights2
  weight *= WEIGHT(2, w);
#endif
  FOR_CHANNELS(c) terms[c] *= weight;
#endif
}

void main() {
  Index at[ELEMENT_RANK];
  if (!find_channels(at)) return;
  Index to = 0;
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) to += at[d] * result_stride(d);
#ifdef HAS_rows0
  LOAD_ROW(0)
#endif
#ifdef HAS_rows1
  LOAD_ROW(1)
#endif
#ifdef HAS_rows2
  LOAD_ROW(2)
#endif
  Index from = 0;
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) from += at[d] * source_stride(d);

  // A lone term is not added to anything, so that negative zeros and subnormals survive.
  T sums[CHANNELS], terms[CHANNELS];
  FOR_CHANNELS(c) sums[c] = T(0);
  bool empty = true;
  FOR_TAPS(d, 0) FOR_TAPS(h, 1) FOR_TAPS(w, 2) {
    Index line = from + d * source_stride(DIM(0)) + h * source_stride(DIM(1));
    LOAD_CHANNELS(T4, terms, source, line + w * source_stride(DIM(2)))
    weigh(terms, d, h, w);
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
