// What the direct kernels share. A thread takes LANES channels of COLUMNS results, which are spaced
// along the last axis so that their windows overlap: tap t of result j reads value j * STEP + t.

#define VALUES ((COLUMNS - 1) * STEP + TAPS)

#if LARGE_INDEX
#define Unsigned uint64_t
#else
#define Unsigned uint
#endif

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
  Index width = y >= 0 && y < source_size(2) ? source_size(3) : 0;
  Index first = plane + offset_source(0, 0, y, x);
  [[unroll]] for (int i = 0; i < VALUES; ++i) {
    inside[i] = Unsigned(x + i * args.unit[1]) < Unsigned(width);
    Index offset = first + i * args.unit[1] * source_stride(3);
    // No branch around the load: that would keep the loads from overlapping.
    Value value = load_value(inside[i] ? offset : 0);
    values[i] = inside[i] ? value : Value(0);
  }
}
