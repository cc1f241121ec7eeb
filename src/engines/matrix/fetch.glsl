// Moves one operand's tile from memory through registers into shared memory, in vectors of WIDTH
// elements along its fast axis. Included once for each operand, with OWN(name) giving its names.
// The inner loop supplies Vector, Scalar, set_element, and each operand's loads and put(). That
// takes the line as a thread's first and a constant, which becomes part of the instruction.

#if ALONG_K
#define LINES TILE_ROWS
#define VECTORS_IN_LINE (TILE_K / WIDTH)
#else
#define LINES TILE_K
#define VECTORS_IN_LINE (TILE_ROWS / WIDTH)
#endif
#define LINES_AT_ONCE (WORKGROUP_SIZE / VECTORS_IN_LINE)
#if defined(MMA_SIZE) && (VECTORS_IN_LINE == 2 || VECTORS_IN_LINE == 4) && LINES_AT_ONCE % 8 == 0
// Each line starts a vector further along the banks, so short ones are spaced out to fill them.
#define FIRST_LINE(n) ((n) & ~7 | ((n) * VECTORS_IN_LINE & 7) | ((n) & 7) / (8 / VECTORS_IN_LINE))
#else
#define FIRST_LINE(n) (n)
#endif
// A thread's vectors lie in different lines, at the same place in each.
#if STAGES > 0
#define VECTORS ((LINES + LINES_AT_ONCE - 1) / LINES_AT_ONCE)
#define LINE_STEP LINES_AT_ONCE
#define LINE(vector) (FIRST_LINE(THREAD_DIV(VECTORS_IN_LINE)) + (vector) * LINE_STEP)
#define SLOT THREAD_MOD(VECTORS_IN_LINE)
#else
#define VECTORS WIDTH
#define LINE_STEP 1
#define LINE(vector) (ALONG_K * OWN(first_row)() + (vector))
#define SLOT ((1 - ALONG_K) * OWN(first_row)() / WIDTH)
#endif
// A small tile has no vector for some threads.
#define HAS_VECTORS (STAGES == 0 || LINES >= LINES_AT_ONCE || LINE(0) < LINES)
#define LOADS_IN_VECTOR (VECTOR != 0 ? 1 : WIDTH)
Vector OWN(vectors)[VECTORS];

#if WHOLE
// All tiles lie inside a plain matrix, so a load needs no check, and all threads add the same
// offset to their own start.
Index OWN(first);

void OWN(start)(Index batch, Index first_row) {
  Index row = ALONG_K != 0 ? LINE(0) : SLOT * WIDTH, k = ALONG_K != 0 ? SLOT * WIDTH : LINE(0);
  OWN(first) = OWN(row)(batch, first_row + row).offset + OWN(k)(k).offset;
}

// Past the end, the last tile is fetched again and never multiplied.
void OWN(fetch)(Index first_k, Index end_k) {
  Index k = min(first_k, end_k - TILE_K);
  [[unroll]] for (int p = 0; p < VECTORS; ++p) {
    Index lines = p * LINE_STEP;
    Index offset = ALONG_K != 0 ? OWN(row)(0, lines).offset + k : OWN(k)(k + lines).offset;
    if (HAS_VECTORS) OWN(vectors)[p] = OWN(load_vector)(OWN(first), offset);
  }
}
#else
#define ROW_COUNT (ALONG_K != 0 ? VECTORS : LOADS_IN_VECTOR)
Place OWN(rows)[ROW_COUNT];

// Rows past the end repeat the last ones: their results are never stored.
void OWN(start)(Index batch, Index first_row) {
  Index last_row = ROWS - (ALONG_K == 0 && VECTOR != 0 ? WIDTH : 1);
  [[unroll]] for (int i = 0; i < ROW_COUNT; ++i) {
    Index row = first_row + (ALONG_K != 0 ? LINE(i) : SLOT * WIDTH + i);
    OWN(rows)[i] = OWN(row)(batch, min(row, last_row));
  }
}

void OWN(fetch)(Index first_k, Index end_k) {
  [[unroll]] for (int p = 0; p < VECTORS; ++p) {
    Vector vector = Vector(0);
    [[unroll]] for (int e = 0; e < LOADS_IN_VECTOR; ++e) {
      Index k = first_k + (ALONG_K != 0 ? SLOT * WIDTH + e : LINE(p));
      Place row = OWN(rows)[ALONG_K != 0 ? p : e];
      Place depth = OWN(k)(k);
      bool exists = OWN(exists)(row, depth);
      exists = all(bvec3(exists, k < end_k, HAS_VECTORS));
      // A branch around a load that is converted would keep the loads from overlapping.
#if VECTOR && defined(MMA_SIZE)
      if (exists) vector = OWN(load_vector)(0, row.offset + depth.offset);
#elif VECTOR
      Vector loaded = OWN(load_vector)(0, mix(Index(0), row.offset + depth.offset, exists));
      vector = exists ? loaded : vector;
#else
      Scalar element = OWN(load_element)(mix(Index(0), row.offset + depth.offset, exists));
      set_element(vector, e, exists ? element : Scalar(0));
#endif
    }
    OWN(vectors)[p] = vector;
  }
}
#endif

void OWN(publish)(int stage) {
  if (!HAS_VECTORS) return;
  [[unroll]] for (int p = 0; p < VECTORS; ++p) {
    OWN(put)(stage, STAGES > 0 ? LINE(0) : 0, p * LINE_STEP, STAGES > 0 ? SLOT : 0,
             OWN(vectors)[p]);
  }
}

#undef WHOLE
#undef LINES
#undef LINE_STEP
#undef HAS_VECTORS
#undef VECTORS_IN_LINE
#undef VECTORS
#undef LOADS_IN_VECTOR
#undef LINE
#undef LINES_AT_ONCE
#undef FIRST_LINE
#undef SLOT
#undef ROW_COUNT
#undef OWN
#undef ROWS
#undef TILE_ROWS
#undef ALONG_K
#undef VECTOR
