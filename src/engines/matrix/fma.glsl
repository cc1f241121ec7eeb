// The inner loop for every device and dtype. A thread sums PART_M x PART_N results, in blocks of
// 4 x 4 that are spread over the tile so that neighbouring threads read neighbouring words.

#define WIDTH 4
#define Vector T4
#define Scalar T
#define a_load_vector(i) load4_a_at(i)
#define b_load_vector(i) load4_b_at(i)
#define a_load_element(i) load_a_at(i)
#define b_load_element(i) load_b_at(i)
#define set_element(vector, e, value) vector[e] = value

// [k][row]. Scalars, since threads that write parts of one vector may race.
#define A_PITCH (TILE_M + 4)
#define B_PITCH (TILE_N + 4)
shared T a_tile[TILE_K * A_PITCH];
shared T b_tile[TILE_K * B_PITCH];

int tile_index(int along_k, int pitch, int line, int position) {
  return along_k != 0 ? position * pitch + line : line * pitch + position;
}

void a_put(int line, int slot, Vector vector) {
  [[unroll]] for (int e = 0; e < WIDTH; ++e) {
    a_tile[tile_index(A_ALONG_K, A_PITCH, line, slot * WIDTH + e)] = vector[e];
  }
}

void b_put(int line, int slot, Vector vector) {
  [[unroll]] for (int e = 0; e < WIDTH; ++e) {
    b_tile[tile_index(B_ALONG_K, B_PITCH, line, slot * WIDTH + e)] = vector[e];
  }
}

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

T sums[PART_M][PART_N];

void clear_sums() {
  [[unroll]] for (int i = 0; i < PART_M; ++i) {
    [[unroll]] for (int j = 0; j < PART_N; ++j) {
      sums[i][j] = T(0);
    }
  }
}

void multiply_tiles() {
#if UNROLL_K
  [[unroll]]
#else
  [[dont_unroll]]
#endif
  for (int k = 0; k < TILE_K; ++k) {
    T b[PART_N];
    [[unroll]] for (int j = 0; j < PART_N; ++j) {
      b[j] = b_tile[k * B_PITCH + own_column(j)];
    }
    [[unroll]] for (int i = 0; i < PART_M; ++i) {
      T a = a_tile[k * A_PITCH + own_row(i)];
      [[unroll]] for (int j = 0; j < PART_N; ++j) {
        sums[i][j] += math_mul(a, b[j]);
      }
    }
  }
}

void multiply_while_tiles_change() {}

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
