// The inner loop for 16-bit floats on matrix units. A subgroup keeps its rows and
// their sums in registers. Rows enter the matrices in the order that gives each thread neighbouring
// ones, and neighbouring columns; see layout.h.

#include "ops/flash/matrices.glsl"
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require

#if TRANSPOSED
#define Held Matrix(Element, gl_MatrixUseB)
#define Streamed Matrix(Element, gl_MatrixUseA)
#define BY_ROWS gl_CooperativeMatrixLayoutColumnMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutRowMajor
#define multiply_add(held, streamed, sum) coopMatMulAdd(streamed, held, sum)
#else
#define Held Matrix(Element, gl_MatrixUseA)
#define Streamed Matrix(Element, gl_MatrixUseB)
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
#define multiply_add(held, streamed, sum) coopMatMulAdd(held, streamed, sum)
#endif

#define THREAD (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID % SUBGROUP_SIZE)
#define SUBGROUPS (WORKGROUP_SIZE / SUBGROUP_SIZE)
#define SUBGROUP_ROWS (ROWS / SUBGROUPS)
#define subgroup_start() int(gl_SubgroupID * SUBGROUP_ROWS)

#define ROW_BLOCKS (SUBGROUP_ROWS / MMA_SIZE)
#define TILE_BLOCKS (TILE / MMA_SIZE)
#define BLOCK_ROWS (OWN_ROWS / ROW_BLOCKS)
#define BLOCK_COLUMNS (MMA_SIZE / LANES)
#define nibble(table, i) int(((i) < 8 ? table.x : table.y) >> (4 * ((i) & 7)) & 15u)

void meet() {
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                 gl_SemanticsAcquireRelease);
}

#include "ops/flash/elements.glsl"

void combine_lanes(inout PerRow values, const bool largest) {
  UNROLLED(i, OWN_ROWS) UNROLLED(bit, 4) if (1 << bit < LANES) {
    float other = subgroupShuffleXor(values[i], LANE_STRIDE << bit);
    values[i] = largest ? max(values[i], other) : values[i] + other;
  }
}

// Elements travel as bits, in vectors of 8. One more vector in each line avoids bank conflicts.
#define BLOCK_VECTORS (MMA_SIZE / 8)
#define pitch(pair) (head_width(pair) / 8 + 1)
#define STAGE_SIZE (TILE * (pitch(SCORES) + pitch(VALUES)))
// Before and after the tiles, the same memory gives each subgroup a strip to pass rows through.
#define STRIP_VECTORS (MMA_SIZE / 2)
#define STRIP_SIZE (MMA_SIZE * (STRIP_VECTORS + 2))
shared uvec4 tiles[larger(STAGES * STAGE_SIZE, SUBGROUPS * STRIP_SIZE)];
#define tile_start(pair) (stage * STAGE_SIZE + (pair) * TILE * pitch(SCORES))

uvec4 load_vector(Rows rows, int row, int first_vector, const int more_vectors) {
  uint64_t start = rows.address + uint64_t(int64_t(offset_in(rows, row, first_vector * 8)) * 2);
  uvec4 vector = uvec4(0);
  if (contains(rows, row, (first_vector + more_vectors) * 8)) {
    vector = load_constant_bits(start, more_vectors, 16);
  }
  return vector;
}

#define WIDEST_BLOCKS (larger(KEY_HEAD, VALUE_HEAD) / MMA_SIZE)
// A strip is four blocks wide when it holds elements, and two when it holds sums.
#define HELD_STRIPS ((WIDEST_BLOCKS + 3) / 4)
#define SUM_BLOCKS (WIDEST_SUM / MMA_SIZE)
Held held[2 * ROW_BLOCKS * 4 * HELD_STRIPS];
Sum sums[2 * ROW_BLOCKS * 4 * HELD_STRIPS];
#define block_at(pair, m, k) (((pair) * ROW_BLOCKS + (m)) * 4 * HELD_STRIPS + (k))

// A strip moves in STRIP_STEPS steps. In each, a thread has one vector of one of a block's rows.
#define STRIP_STEPS (MMA_SIZE * STRIP_VECTORS / SUBGROUP_SIZE)
#define OWN_STRIP (gl_SubgroupID * STRIP_SIZE)
#define strip_vector() THREAD_MOD(STRIP_VECTORS)
#define strip_rank(p) \
  ((THREAD % uint(SUBGROUP_SIZE) + uint(p) * SUBGROUP_SIZE) / uint(STRIP_VECTORS))
#define strip_row(m, p)                                                          \
  (subgroup_start() + int(strip_rank(p) / BLOCK_ROWS) * OWN_ROWS + (m) * BLOCK_ROWS + \
   int(strip_rank(p) % BLOCK_ROWS))
#define strip_place(p, pitch) \
  (OWN_STRIP + nibble(ROW_LINES, strip_rank(p)) * (pitch) + strip_vector())

void hold(const int pair, Rows rows) {
  const int PITCH = STRIP_VECTORS + 1;
  uvec4 vectors[ROW_BLOCKS * HELD_STRIPS][STRIP_STEPS];
  UNROLLED(n, ROW_BLOCKS * HELD_STRIPS) UNROLLED(p, STRIP_STEPS) {
    vectors[n][p] = load_vector(rows, strip_row(n / HELD_STRIPS, p), strip_vector(),
                                n % HELD_STRIPS * STRIP_VECTORS);
  }
  UNROLLED(n, ROW_BLOCKS * HELD_STRIPS) {
    UNROLLED(p, STRIP_STEPS) tiles[strip_place(p, PITCH)] = vectors[n][p];
    meet();
    UNROLLED(k, 4) {
      Held block;
      coopMatLoad(block, tiles, OWN_STRIP + k * BLOCK_VECTORS, PITCH, BY_ROWS);
      held[block_at(pair, 0, 4 * n + k)] = block;
    }
    meet();
  }
}

// LINE_THREADS threads share a line of a tile, so that their loads differ by constants.
#define LINE_THREADS \
  larger(WORKGROUP_SIZE / TILE, KEY_HEAD % 64 == 0 && VALUE_HEAD % 64 == 0 ? 8 : 4)
#define LINES_AT_ONCE (WORKGROUP_SIZE / LINE_THREADS)
#define line_steps(width) (((width) / 8 + LINE_THREADS - 1) / LINE_THREADS)
#define MOST_STEPS line_steps(WIDEST_BLOCKS * MMA_SIZE)
#define EACH_VECTOR(p, v) \
  UNROLLED(p, TILE / LINES_AT_ONCE) UP_TO(v, line_steps(head_width(pair)), MOST_STEPS)
uvec4 coming[2][TILE / LINES_AT_ONCE][MOST_STEPS];

void fetch(const int pair, Rows rows) {
  EACH_VECTOR(p, v) {
    coming[pair][p][v] = load_vector(rows, THREAD_DIV(LINE_THREADS) + p * LINES_AT_ONCE,
                                     THREAD_MOD(LINE_THREADS), v * LINE_THREADS);
  }
}

// The line of a tile that takes a streamed row. The order repeats after PERIOD rows.
#define PERIOD larger(MMA_SIZE, 4 * LANES)
int line_of(uint row) {
  uint lane = row / 4 % LANES, own = row / (4 * LANES) * 4 + row % 4;
  return int(own / BLOCK_COLUMNS * MMA_SIZE) +
         nibble(COLUMN_LINES, lane * BLOCK_COLUMNS + own % BLOCK_COLUMNS);
}

void publish(const int pair) {
  EACH_VECTOR(p, v) {
    int ahead = p * LINES_AT_ONCE;
    int line = line_of(THREAD_DIV(LINE_THREADS) + ahead % PERIOD) + ahead / PERIOD * PERIOD;
    int vector = THREAD_MOD(LINE_THREADS) + v * LINE_THREADS;
    if (vector < head_width(pair) / 8) {
      tiles[tile_start(pair) + line * pitch(pair) + vector] = coming[pair][p][v];
    }
  }
}

#define tile_block(pair, j, k) \
  (tile_start(pair) + (j) * MMA_SIZE * pitch(pair) + (k) * BLOCK_VECTORS)

Streamed load_block(const int pair, int place, const bool by_rows) {
  Streamed block;
  if (by_rows) coopMatLoad(block, tiles, place, pitch(pair), BY_ROWS);
  else coopMatLoad(block, tiles, place, pitch(pair), BY_COLUMNS);
  return block;
}

Scores multiply(const int pair) {
  Sum products[ROW_BLOCKS * TILE_BLOCKS];
  UNROLLED(n, ROW_BLOCKS * TILE_BLOCKS) products[n] = Sum(0);
  UP_TO(k, head_width(pair) / MMA_SIZE, WIDEST_BLOCKS) UNROLLED(j, TILE_BLOCKS) {
    Streamed streamed = load_block(pair, tile_block(pair, j, k), false);
    UNROLLED(m, ROW_BLOCKS) {
      products[j * ROW_BLOCKS + m] =
          multiply_add(held[block_at(pair, m, k)], streamed, products[j * ROW_BLOCKS + m]);
    }
  }
  Scores scores;
  UNROLLED(j, TILE_BLOCKS) UNROLLED(m, ROW_BLOCKS) {
    take_scores(products[j * ROW_BLOCKS + m], scores, m, j);
  }
  return scores;
}

#define sum_blocks(pair) (sum_width(pair) / MMA_SIZE)

void accumulate(const int pair, Scores weights) {
  UNROLLED(j, TILE_BLOCKS) {
    Held blocks[ROW_BLOCKS];
    UNROLLED(m, ROW_BLOCKS) blocks[m] = block_of(weights, m, j);
    UP_TO(k, sum_blocks(pair), SUM_BLOCKS) {
      Streamed streamed = load_block(pair, tile_block(pair, j, k) + sum_start(pair) / 8, true);
      UNROLLED(m, ROW_BLOCKS) {
        sums[block_at(pair, m, k)] = multiply_add(blocks[m], streamed, sums[block_at(pair, m, k)]);
      }
    }
  }
}

void clear_sums() { UNROLLED(n, 2 * ROW_BLOCKS * 4 * HELD_STRIPS) sums[n] = Sum(0); }

void rescale(const int pair, PerRow factors) {
  UNROLLED(m, ROW_BLOCKS) {
    Sum block = spread(factors, m);
    UP_TO(k, sum_blocks(pair), SUM_BLOCKS) {
      sums[block_at(pair, m, k)] = sums[block_at(pair, m, k)] * block;
    }
  }
}

void emit(const int pair, Rows target, PerRow factors) {
  const int PITCH = STRIP_VECTORS + 2;
  target = own_slice(target, pair);
  target.width = min(target.width, sum_width(pair));
  rescale(pair, factors);
  barrier();
  UNROLLED(m, ROW_BLOCKS) UP_TO(strip, (sum_blocks(pair) + 1) / 2, (SUM_BLOCKS + 1) / 2) {
    meet();
    UP_TO(k, sum_blocks(pair) - 2 * strip, 2) {
      coopMatStore(sums[block_at(pair, m, 2 * strip + k)], tiles, OWN_STRIP + k * MMA_SIZE / 4,
                   PITCH, BY_ROWS);
    }
    meet();
    UNROLLED(p, STRIP_STEPS) {
      store_four(target, strip_row(m, p), strip * 2 * MMA_SIZE + strip_vector() * 4,
                 uintBitsToFloat(tiles[strip_place(p, PITCH)]));
    }
  }
}
