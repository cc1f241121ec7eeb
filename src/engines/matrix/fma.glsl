// The inner loop for every device and dtype. A thread sums PART_M x PART_N results, in blocks of
// 4 x 4 that are spread over the tile so that neighbouring threads read neighbouring words.

#define Vector T4
#define Scalar T
#define a_load_vector(start, i) load4_a_at(start + i)
#define b_load_vector(start, i) load4_b_at(start + i)
#define a_load_element(i) load_a_at(i)
#define b_load_element(i) load_b_at(i)
#define set_element(vector, e, value) vector[e] = value

// [stage][k][row]. Scalars, since threads that write parts of one vector may race.
#if STAGES > 0
#define A_PITCH (TILE_M + 4)
#define B_PITCH (TILE_N + 4)
shared T a_tile[STAGES * TILE_K * A_PITCH];
shared T b_tile[STAGES * TILE_K * B_PITCH];
#else
#define A_PITCH PART_M
#define B_PITCH PART_N
T a_tile[TILE_K * A_PITCH];
T b_tile[TILE_K * B_PITCH];
#endif

#define DECLARE_PUT(put, tile, along_k, pitch)                                          \
  void put(int stage, int first_line, int lines_on, int slot, Vector vector) {          \
    int line = first_line + lines_on;                                                   \
    [[unroll]] for (int e = 0; e < WIDTH; ++e) {                                        \
      int position = slot * WIDTH + e;                                                  \
      int place = along_k != 0 ? position * pitch + line : line * pitch + position;     \
      tile[stage * TILE_K * pitch + place] = vector[e];                                 \
    }                                                                                   \
  }
DECLARE_PUT(a_put, a_tile, A_ALONG_K, A_PITCH)
DECLARE_PUT(b_put, b_tile, B_ALONG_K, B_PITCH)

#define THREADS_M (TILE_M / PART_M)
#define THREADS_N (TILE_N / PART_N)

int own_row(int i) {
  int thread = RESULT_ALONG_ROWS != 0 ? THREAD_MOD(THREADS_M) : THREAD_DIV(THREADS_N);
  return (i / 4 * THREADS_M + thread) * 4 + i % 4;
}

int own_column(int j) {
  int thread = RESULT_ALONG_ROWS != 0 ? THREAD_DIV(THREADS_M) : THREAD_MOD(THREADS_N);
  return (j / 4 * THREADS_N + thread) * 4 + j % 4;
}

#define a_first_row() own_row(0)
#define b_first_row() own_column(0)

T sums[PART_M][PART_N];

void clear_sums() {
  [[unroll]] for (int i = 0; i < PART_M; ++i) {
    [[unroll]] for (int j = 0; j < PART_N; ++j) {
      sums[i][j] = T(0);
    }
  }
}

void multiply_tiles(int stage) {
#if UNROLL_K
  [[unroll]]
#else
  [[dont_unroll]]
#endif
  for (int k = 0; k < TILE_K; ++k) {
    T b[PART_N];
    [[unroll]] for (int j = 0; j < PART_N; ++j) {
      b[j] = b_tile[(stage * TILE_K + k) * B_PITCH + (STAGES > 0 ? own_column(j) : j)];
    }
    [[unroll]] for (int i = 0; i < PART_M; ++i) {
      T a = a_tile[(stage * TILE_K + k) * A_PITCH + (STAGES > 0 ? own_row(i) : i)];
      [[unroll]] for (int j = 0; j < PART_N; ++j) {
        sums[i][j] += math_mul(a, b[j]);
      }
    }
  }
}

// No operands wait in registers between tiles.
void begin_tiles(int stage) {}
void multiply_while_tiles_change() {}
void advance_tiles(int stage) {}

void emit_sums(Index batch, Index first_row, Index first_column) {
  const int down = RESULT_ALONG_ROWS;
  const int right = 1 - down;
  [[unroll]] for (int i = 0; i < PART_M; i += 1 + 3 * down) {
    [[unroll]] for (int j = 0; j < PART_N; j += 1 + 3 * right) {
      T4 four;
      [[unroll]] for (int e = 0; e < 4; ++e) {
        four[e] = sums[i + e * down][j + e * right];
      }
      emit4(batch, first_row + own_row(i), first_column + own_column(j), four);
    }
  }
}
