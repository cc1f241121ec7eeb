// What the direct kernels share. A thread takes LANES channels of COLUMNS results, which are spaced
// along the last axis so that their windows overlap: tap t of result j reads value j * STEP + t.

#define VALUES ((COLUMNS - 1) * STEP + TAPS)

#if LANES == 4
#define Lanes T4
#define load_lanes(x, i) load4_##x##_at(i)
#else
#define Lanes T
#define load_lanes(x, i) load_##x##_at(i)
#endif

// The lanes have sources of their own, or belong to one group and share them.
#if SOURCE_VECTOR
#define Value T4
#define load_value load4_source_at
#else
#define Value T
#define load_value load_source_at
#endif

// Takes a block of results off a linear index, and returns the first one's position.
Index peel_block(inout Index n) {
  Index phase = peel(n, args.blocks[0]);
  return peel(n, args.blocks[1]) * COLUMNS * args.blocks[0].value + phase;
}

Index result_spacing() { return args.blocks[0].value; }

// The values of one line from position x on, with zeros outside the source.
void load_values(Index plane, Index y, Index x, out Value values[VALUES], out bool inside[VALUES]) {
  Index inside_y = clamp(y, Index(0), source_size(2) - 1);
  [[unroll]] for (int i = 0; i < VALUES; ++i) {
    Index position = x + i * args.unit[1];
    // No branch around the load: that would keep the loads from overlapping.
    Index inside_x = clamp(position, Index(0), source_size(3) - 1);
    Value value = load_value(plane + offset_source(0, 0, inside_y, inside_x));
    inside[i] = all(bvec2(y == inside_y, position == inside_x));
    values[i] = inside[i] ? value : Value(0);
  }
}
