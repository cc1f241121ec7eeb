// Declares NAMED(stage), which merges each RADIX transforms of length SPAN into one, for all lines
// of a workgroup. A thread computes RADIX results a turn. pass.comp includes this for each stage.

#define BUTTERFLIES (POINTS / RADIX)
#define TURNS ((LINES * BUTTERFLIES + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE)

// Multiplies v[r] by exp(-2 pi i r k / n). Only powers of two have their roots computed.
void NAMED(twiddle)(inout T v[RADIX], Index k, Index n) {
  T roots[RADIX];
  [[unroll]] for (int r = 1; r < RADIX; ++r) {
    int top = 1 << findMSB(r);
    roots[r] = r == top ? unit_root(r * k, n) : math_mul(roots[top], roots[r - top]);
    v[r] = math_mul(v[r], roots[r]);
  }
}

// Once unrolled, these loops see only constant roots.
#if (RADIX & (RADIX - 1)) == 0
void NAMED(butterfly)(inout T v[RADIX]) {
  T w[RADIX] = v;
  [[unroll]] for (int level = findLSB(RADIX) - 1; level >= 0; --level) {
    [[unroll]] for (int pair = 0; pair < RADIX / 2; ++pair) {
      int reach = 1 << level, k = pair % reach, low = 2 * pair - k;
      T difference = w[low] - w[low + reach];
      w[low] += w[low + reach];
      w[low + reach] = k == 0           ? difference
                       : 2 * k == reach ? times_minus_i(difference)
                                        : math_mul(difference, unit_root(k, 2 * reach));
    }
  }
  [[unroll]] for (int r = 0; r < RADIX; ++r) {
    v[r] = w[bitfieldReverse(uint(r)) >> 1 >> (31 - findLSB(RADIX))];
  }
}
#else
// Results q and RADIX - q share their products.
void NAMED(butterfly)(inout T v[RADIX]) {
  T w[RADIX] = v, roots[RADIX];
  roots[0] = T(1, 0);
  [[unroll]] for (int r = 1; r <= RADIX / 2; ++r) {
    roots[r] = unit_root(r, RADIX);
    roots[RADIX - r] = math_conj(roots[r]);
    v[0] += w[r] + w[RADIX - r];
  }
  [[unroll]] for (int q = 1; q <= RADIX / 2; ++q) {
    T even = w[0], odd = T(0);
    [[unroll]] for (int r = 1; r <= RADIX / 2; ++r) {
      even += (w[r] + w[RADIX - r]) * roots[q * r % RADIX].x;
      odd += (w[r] - w[RADIX - r]) * roots[q * r % RADIX].y;
    }
    v[q] = even - times_minus_i(odd);
    v[RADIX - q] = even + times_minus_i(odd);
  }
}
#endif

// Gives `line` and `first`, the butterfly's first point. Threads follow the memory that they touch.
#define FOR_TURNS                                                                           \
  [[unroll]] for (int turn = 0; turn < TURNS; ++turn)                                       \
    if (item = gl_LocalInvocationID.x + turn * WORKGROUP_SIZE,                              \
        line = int(across ? item % LINES : item / BUTTERFLIES),                             \
        first = int(across ? item / LINES : item % BUTTERFLIES), item < LINES * BUTTERFLIES)

void NAMED(stage)() {
  const bool across = (SPAN * RADIX == POINTS ? TARGET_ACROSS : SOURCE_ACROSS) != 0;
  uint item;
  int line, first;
  T values[TURNS][RADIX];
#if SPAN == 1
  FOR_TURNS {
    Line at = find_line(line);
    [[unroll]] for (int r = 0; r < RADIX; ++r) values[turn][r] = fetch(at, first + r * BUTTERFLIES);
  }
#else
  barrier();
  FOR_TURNS {
    [[unroll]] for (int r = 0; r < RADIX; ++r) values[turn][r] = TILE(line, first + r * BUTTERFLIES);
  }
#if SPAN * RADIX < POINTS || UNPACKS
  barrier();
#endif
#endif

  FOR_TURNS {
    Line at = find_line(line);
    T v[RADIX] = values[turn];
    // The pass's own twiddles join those of its stages, as if it had merged SPAN more.
    int k = int(uint(first) % SPAN);
    Index whole_k = k * PASS_SPAN + at.k;
    if (whole_k > 0) NAMED(twiddle)(v, whole_k, RADIX * SPAN * PASS_SPAN);
    NAMED(butterfly)(v);
    [[unroll]] for (int r = 0; r < RADIX; ++r) {
      int point = (first - k) * RADIX + k + r * SPAN;
#if SPAN * RADIX < POINTS || UNPACKS
      TILE(line, point) = v[r];
#else
      put(at, point, v[r]);
#endif
    }
  }
}

#undef BUTTERFLIES
#undef TURNS
#undef NAMED
#undef RADIX
#undef SPAN
