// Moves one operand's tile from memory through registers into shared memory, in vectors of WIDTH
// elements along its fast axis. Included once for each operand, with OWN(name) giving its names.
// The inner loop supplies Vector, Scalar, set_element, and each operand's loads and put().

#if ALONG_K
#define VECTORS_IN_LINE (TILE_K / WIDTH)
#else
#define VECTORS_IN_LINE (TILE_ROWS / WIDTH)
#endif
#define VECTORS (TILE_ROWS * TILE_K / WIDTH / WORKGROUP_SIZE)
#define LOADS_IN_VECTOR (VECTOR != 0 ? 1 : WIDTH)
// A thread's vectors lie in different lines, at the same place in each.
#define LINE(vector) (FIRST_LINE(THREAD_DIV(VECTORS_IN_LINE)) + (vector) * LINES_AT_ONCE)
#define LINES_AT_ONCE (WORKGROUP_SIZE / VECTORS_IN_LINE)
#if defined(MMA_SIZE) && VECTORS_IN_LINE == 4 && LINES_AT_ONCE % 8 == 0
// A line fills half of the banks, and the fourth after it the other half.
#define FIRST_LINE(n) ((n) & ~7 | ((n) & 1) << 2 | (n) >> 1 & 3)
#else
#define FIRST_LINE(n) (n)
#endif
#define SLOT (THREAD_MOD(VECTORS_IN_LINE))
#define ROW_COUNT (ALONG_K != 0 ? VECTORS : LOADS_IN_VECTOR)

Place OWN(rows)[ROW_COUNT];
Vector OWN(vectors)[VECTORS];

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
      exists = exists && k < end_k;
#if VECTOR
      if (exists) {
        vector = OWN(load_vector)(row.offset + depth.offset);
      }
#else
      // No branch around the load: that would keep the loads from overlapping.
      Scalar element = OWN(load_element)(mix(Index(0), row.offset + depth.offset, exists));
      set_element(vector, e, exists ? element : Scalar(0));
#endif
    }
    OWN(vectors)[p] = vector;
  }
}

void OWN(publish)() {
  [[unroll]] for (int p = 0; p < VECTORS; ++p) {
    OWN(put)(LINE(p), SLOT, OWN(vectors)[p]);
  }
}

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
