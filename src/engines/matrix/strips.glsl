// Stores the sums of cooperative matrices. Which thread holds which element is unspecified, so they
// pass through shared memory, a strip at a time, and each thread takes some runs of four.

#define STRIPS (BLOCKS_M * BLOCKS_N / STRIP_BLOCKS)
#define FOURS_IN_LINE (STRIP_BLOCKS * MMA_SIZE / 4)
#define OWN_FOURS (MMA_SIZE * FOURS_IN_LINE / SUBGROUP_SIZE)
#define OWN_STRIP (gl_SubgroupID * MMA_SIZE * STRIP_PITCH)

void store_strip(const int strip) {
  [[unroll]] for (int n = 0; n < STRIP_BLOCKS; ++n) {
    coopMatStore(sums[RESULT_ALONG_ROWS != 0 ? n * BLOCKS_N + strip : strip * BLOCKS_N + n], tiles,
                 OWN_STRIP + n * MMA_SIZE / 4, STRIP_PITCH, LAYOUT(RESULT_ALONG_ROWS == 0));
  }
}

// Reads the thread's n-th run, and moves the strip's row and column to it.
T4 find_four(uint n, inout Index row, inout Index column) {
  uint lane = gl_SubgroupInvocationID % SUBGROUP_SIZE;
  uint line = n * SUBGROUP_SIZE / FOURS_IN_LINE + lane / FOURS_IN_LINE;
  uint four = n * SUBGROUP_SIZE % FOURS_IN_LINE + lane % FOURS_IN_LINE;
  row += Index(RESULT_ALONG_ROWS != 0 ? 4 * four : line);
  column += Index(RESULT_ALONG_ROWS != 0 ? line : 4 * four);
  uvec4 bits = tiles[OWN_STRIP + line * STRIP_PITCH + four];
  return T_IS_INTEGER != 0 ? T4(bits) : T4(uintBitsToFloat(bits));
}

// Without a branch for each run, their loads and stores overlap. False if it stored nothing.
bool emit_whole_strip(Index slice, Index first_row, Index first_column) {
#if UNROLL_K && RESULT_VECTOR
  const int ROWS = RESULT_ALONG_ROWS != 0 ? PART_M : MMA_SIZE;
  const int COLUMNS = RESULT_ALONG_ROWS != 0 ? MMA_SIZE : PART_N;
  if (!is_stored(first_row, first_column) ||
      !is_stored(first_row + ROWS - 1, first_column + COLUMNS - 1)) {
    return false;
  }
  T4 values[OWN_FOURS];
  Index offsets[OWN_FOURS];
  T4 all_sums = T4(0);
  [[unroll]] for (int n = 0; n < OWN_FOURS; ++n) {
    Index row = first_row, column = first_column;
    T4 four = find_four(n, row, column);
    all_sums += four;
    values[n] = finished4(slice, row, column, four);
    offsets[n] = result_offset(slice, row, column);
  }
#if BF16X3
  if (needs_mending(all_sums)) return false;
#endif
  [[unroll]] for (int n = 0; n < OWN_FOURS; ++n) put4(offsets[n], values[n]);
  return true;
#else
  return false;
#endif
}

void emit_strip(Index slice, Index first_row, Index first_column) {
  if (emit_whole_strip(slice, first_row, first_column)) return;
  [[dont_unroll]] for (int n = 0; n < OWN_FOURS; ++n) {
    Index row = first_row, column = first_column;
    T4 values = find_four(n, row, column);
#if BF16X3
    values = mended(row, column, values);
#endif
    emit4(slice, row, column, values);
  }
}

void emit_sums(Index slice, Index first_row, Index first_column) {
  barrier();
  // One copy of the epilogue is enough to compile, but the sums must be indexed by constants.
  [[dont_unroll]] for (int strip = 0; strip < STRIPS; ++strip) {
    [[unroll]] for (int known = 0; known < STRIPS; ++known) {
      if (known == strip) store_strip(known);
    }
    subgroupBarrier();
    emit_strip(slice, first_row + Index(own_row_block(RESULT_ALONG_ROWS != 0 ? 0 : strip) * MMA_SIZE),
               first_column + Index(own_column_block(RESULT_ALONG_ROWS * strip) * MMA_SIZE));
    subgroupBarrier();
  }
}
