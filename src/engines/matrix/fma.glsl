// The inner loop for every device and dtype. A thread sums PART_M x PART_N results, in blocks of
// 4 x 4 that are spread over the tile so that neighbouring threads read neighbouring words.

#define Vector T4
#define Scalar T
#define a_load_vector(start, i) load4_a_at(start + i)
#ifdef PACKED_BITS
#define b_load_vector(start, i) load4_weights(start + i)
#else
#define b_load_vector(start, i) load4_b_at(start + i)
#endif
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

// Threads read 16 bytes at a time, side by side, so runs of four wide elements lie in pieces.
#define PIECE (STAGES > 0 ? 128 / T_BITS / (1 + T_IS_COMPLEX) : 4)
#define spot(four, e, pitch) ((four) * PIECE + (e) % PIECE + (e) / PIECE * (pitch / 4 * PIECE))

#define DECLARE_PUT(put, tile, along_k, pitch)                                          \
  void put(int stage, int first_line, int lines_on, int slot, Vector vector) {          \
    int line = first_line + lines_on;                                                   \
    [[unroll]] for (int e = 0; e < WIDTH; ++e) {                                        \
      int place = along_k != 0 ? (slot * WIDTH + e) * pitch + spot(line >> 2, line & 3, pitch) \
                               : line * pitch + spot(slot, e, pitch);                   \
      tile[stage * TILE_K * pitch + place] = vector[e];                                 \
    }                                                                                   \
  }
DECLARE_PUT(a_put, a_tile, A_ALONG_K, A_PITCH)
DECLARE_PUT(b_put, b_tile, B_ALONG_K, B_PITCH)

#define THREADS_M (TILE_M / PART_M)
#define THREADS_N (TILE_N / PART_N)

// Threads go along the result's fast axis in pairs. Neighbours then read the same words of either
// operand, which takes shared memory fewer cycles.
#define FAST_THREAD(count) (THREAD_MOD(2 * count) >> 1)
#define SLOW_THREAD(count) (2 * THREAD_DIV(2 * count) + THREAD_MOD(2))

// The thread's n-th run of four.
int row_four(int n) {
  return n * THREADS_M + (RESULT_ALONG_ROWS != 0 ? FAST_THREAD(THREADS_M) : SLOW_THREAD(THREADS_N));
}
int column_four(int n) {
  return n * THREADS_N + (RESULT_ALONG_ROWS != 0 ? SLOW_THREAD(THREADS_M) : FAST_THREAD(THREADS_N));
}
#define a_first_row() (4 * row_four(0))
#define b_first_row() (4 * column_four(0))

// Written out, since Metal never sees [[unroll]], and sums that a loop indexes leave the registers.
#if PART_M == 4
#define EACH_ROW(F) F(0) F(1) F(2) F(3)
#else
#define EACH_ROW(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#endif
#if PART_N == 4
#define EACH_COLUMN(F, i) F(i, 0) F(i, 1) F(i, 2) F(i, 3)
#else
#define EACH_COLUMN(F, i) F(i, 0) F(i, 1) F(i, 2) F(i, 3) F(i, 4) F(i, 5) F(i, 6) F(i, 7)
#endif

T sums[PART_M][PART_N];

#define CLEAR(i, j) sums[i][j] = T(0);
#define CLEAR_ROW(i) EACH_COLUMN(CLEAR, i)
void clear_sums() { EACH_ROW(CLEAR_ROW) }

#define OPERAND(tile, pitch, own_four, n) \
  tile[(stage * TILE_K + k) * pitch + spot(STAGES > 0 ? own_four(n / 4) : 0, n % 4, pitch)]
#define LOAD_COLUMN(unused, j) T b##j = OPERAND(b_tile, B_PITCH, column_four, j);
#define ADD_TERM(i, j) sums[i][j] += math_mul(a, b##j);
#define ADD_ROW(i) { T a = OPERAND(a_tile, A_PITCH, row_four, i); EACH_COLUMN(ADD_TERM, i) }

void multiply_tiles(int stage) {
#if UNROLL_K
  [[unroll]]
#else
  [[dont_unroll]]
#endif
  for (int k = 0; k < TILE_K; ++k) {
    EACH_COLUMN(LOAD_COLUMN, 0)
    EACH_ROW(ADD_ROW)
  }
}

// No operands wait in registers between tiles.
void begin_tiles(int stage) {}
void multiply_while_tiles_change() {}
void advance_tiles(int stage) {}

#if RESULT_ALONG_ROWS
#define STARTS_FOUR(i, j) (i % 4 == 0)
#define FOUR(i, j) T4(sums[i & ~3][j], sums[i & ~3 | 1][j], sums[i & ~3 | 2][j], sums[i | 3][j])
#else
#define STARTS_FOUR(i, j) (j % 4 == 0)
#define FOUR(i, j) T4(sums[i][j & ~3], sums[i][j & ~3 | 1], sums[i][j & ~3 | 2], sums[i][j | 3])
#endif
#define EMIT(i, j)                                            \
  if (STARTS_FOUR(i, j)) {                                    \
    emit4(batch, first_row + 4 * row_four(i / 4) + i % 4,     \
          first_column + 4 * column_four(j / 4) + j % 4, FOUR(i, j)); \
  }
#define EMIT_ROW(i) EACH_COLUMN(EMIT, i)
void emit_sums(Index batch, Index first_row, Index first_column) { EACH_ROW(EMIT_ROW) }
