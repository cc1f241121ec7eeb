// The chunk of a row that run_over_rows() gives to this workgroup.

#ifndef CHUNKS_GLSL
#define CHUNKS_GLSL

#define COLUMNS 5
#define WORD(row, i) args.table[(row) * (3 + COLUMNS) + (i)]

struct Chunk {
  int row;
  int64_t index;  // within its row
  int size;       // 0 for a surplus workgroup
  uint64_t addresses[COLUMNS];
  bool aligned;
} chunk;

void find_chunk() {
  chunk.row = 0;
  [[unroll]] for (int step = ROWS / 2; step > 0; step /= 2) {
    if (WORD(chunk.row + step, 0) <= workgroup_index()) chunk.row += step;
  }
  chunk.index = workgroup_index() - WORD(chunk.row, 0);
  chunk.size = int(clamp(WORD(chunk.row, 1) - chunk.index * CHUNK, 0l, int64_t(CHUNK)));
  uint64_t bits = 0;
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    chunk.addresses[column] = WORD(chunk.row, 3 + column) + chunk.index * CHUNK * ELEMENT_BYTES;
    bits |= chunk.addresses[column];
  }
  chunk.aligned = (bits & (4 * ELEMENT_BYTES - 1)) == 0;
}

int64_t row_word() { return WORD(chunk.row, 2); }

// Zeros stand in for what lies past the end.
T4 load_vector(int column, int first) {
  if (chunk.aligned && first + 4 <= chunk.size) return load4_T(chunk.addresses[column], first);
  T4 vector = T4(0);
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    if (first + lane < chunk.size) vector[lane] = load_T(chunk.addresses[column], first + lane);
  }
  return vector;
}

void store_vector(int column, int first, T4 vector) {
  if (chunk.aligned && first + 4 <= chunk.size) {
    store4_T(chunk.addresses[column], first, vector);
    return;
  }
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    if (first + lane < chunk.size) store_T(chunk.addresses[column], first + lane, vector[lane]);
  }
}

#define FOR_VECTORS(first) \
  for (int first = 4 * int(gl_LocalInvocationID.x); first < chunk.size; first += 4 * WORKGROUP_SIZE)

#endif
