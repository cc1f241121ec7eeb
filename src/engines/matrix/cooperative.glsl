// The inner loop on matrix units. A subgroup sums PART_M x PART_N results in float32, as
// cooperative matrices of MMA_SIZE x MMA_SIZE. The operands are 16-bit floats, or BF16X3 float32.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#if BFLOAT16_MATRICES
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element float16_t
#endif

// Elements travel as bits, in vectors.
#define WIDTH 8
#define PARTS (BF16X3 != 0 ? 2 : 1)
#define STEPS (TILE_K / MMA_SIZE)
#define BLOCKS_M (PART_M / MMA_SIZE)
#define BLOCKS_N (PART_N / MMA_SIZE)

// A tile keeps its layout in memory. 16 more bytes in each line avoid bank conflicts.
#define A_PITCH (((A_ALONG_K != 0 ? PARTS * TILE_K : TILE_M) + 8) / WIDTH)
#define B_PITCH (((B_ALONG_K != 0 ? PARTS * TILE_K : TILE_N) + 8) / WIDTH)
#define A_START 0
#define B_START ((A_ALONG_K != 0 ? TILE_M : PARTS * TILE_K) * A_PITCH)
#define B_END (B_START + (B_ALONG_K != 0 ? TILE_N : PARTS * TILE_K) * B_PITCH)

// Afterwards the same memory holds a strip of MMA_SIZE lines of results for each subgroup.
#define STRIP_BLOCKS (RESULT_ALONG_ROWS != 0 ? BLOCKS_M : BLOCKS_N)
#define STRIP_PITCH (STRIP_BLOCKS * MMA_SIZE / 4 + 2 - RESULT_ALONG_ROWS)
#define STRIPS_END (WORKGROUP_SIZE / SUBGROUP_SIZE * MMA_SIZE * STRIP_PITCH)
shared uvec4 tiles[B_END > STRIPS_END ? B_END : STRIPS_END];

uint tile_index(int along_k, uint pitch, uint row, uint k) {
  return along_k != 0 ? row * pitch + k / WIDTH : k * pitch + row / WIDTH;
}

#define LAYOUT(row_major) \
  ((row_major) ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)
#define Matrix(Type, use) coopmat<Type, gl_ScopeSubgroup, MMA_SIZE, MMA_SIZE, use>
#define Sum Matrix(float, gl_MatrixUseAccumulator)

uint own_row(int i) { return gl_SubgroupID / (TILE_N / PART_N) * PART_M + i * MMA_SIZE; }
uint own_column(int j) { return gl_SubgroupID % (TILE_N / PART_N) * PART_N + j * MMA_SIZE; }

Sum sums[BLOCKS_M * BLOCKS_N];
// Two steps along k: one is multiplied while the next is loaded.
Matrix(Element, gl_MatrixUseA) a_blocks[2 * PARTS * BLOCKS_M];
Matrix(Element, gl_MatrixUseB) b_blocks[2 * PARTS * BLOCKS_N];
#define A_BLOCK(step, part, i) a_blocks[((step) % 2 * PARTS + (part)) * BLOCKS_M + (i)]
#define B_BLOCK(step, part, j) b_blocks[((step) % 2 * PARTS + (part)) * BLOCKS_N + (j)]

void load_blocks(const int step) {
  [[unroll]] for (int part = 0; part < PARTS; ++part) {
    uint k = part * TILE_K + step * MMA_SIZE;
    [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
      Matrix(Element, gl_MatrixUseB) block;
      coopMatLoad(block, tiles, B_START + tile_index(B_ALONG_K, B_PITCH, own_column(j), k), B_PITCH,
                  LAYOUT(B_ALONG_K == 0));
      B_BLOCK(step, part, j) = block;
    }
    [[unroll]] for (int i = 0; i < BLOCKS_M; ++i) {
      Matrix(Element, gl_MatrixUseA) block;
      coopMatLoad(block, tiles, A_START + tile_index(A_ALONG_K, A_PITCH, own_row(i), k), A_PITCH,
                  LAYOUT(A_ALONG_K != 0));
      A_BLOCK(step, part, i) = block;
    }
  }
}

#if BF16X3
#include "engines/matrix/bf16x3.glsl"
#else
#define Vector uvec4
#define Scalar int
#define a_load_vector(i) load_constant_bits(args.a, i, 2)
#define b_load_vector(i) load_constant_bits(args.b, i, 2)
#define a_load_element(i) load_u16(args.a, i)
#define b_load_element(i) load_u16(args.b, i)
#define set_element(vector, e, value) vector[e / 2] |= uint(value) << (e % 2 * 16)

void a_put(int line, int slot, Vector vector) { tiles[A_START + line * A_PITCH + slot] = vector; }
void b_put(int line, int slot, Vector vector) { tiles[B_START + line * B_PITCH + slot] = vector; }

Sum with_product(Sum sum, const int step, const int i, const int j) {
  return coopMatMulAdd(A_BLOCK(step, 0, i), B_BLOCK(step, 0, j), sum);
}
#endif

void multiply_blocks(const int step, const int first_i, const int end_i) {
  [[unroll]] for (int i = first_i; i < end_i; ++i) {
    [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
      sums[i * BLOCKS_N + j] = with_product(sums[i * BLOCKS_N + j], step, i, j);
    }
  }
}

void clear_sums() {
  [[unroll]] for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) sums[block] = Sum(0);
  // The first tiles follow an empty step.
  [[unroll]] for (int part = 0; part < PARTS; ++part) {
    [[unroll]] for (int i = 0; i < BLOCKS_M; ++i) {
      A_BLOCK(STEPS - 1, part, i) = Matrix(Element, gl_MatrixUseA)(Element(0));
    }
    [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
      B_BLOCK(STEPS - 1, part, j) = Matrix(Element, gl_MatrixUseB)(Element(0));
    }
  }
}

// The last step stays in registers, to keep the matrix units busy: half of it while the tiles
// change, and half while the next step is loaded.
void multiply_while_tiles_change() { multiply_blocks(STEPS - 1, 0, BLOCKS_M / 2); }
void finish_last_step() { multiply_blocks(STEPS - 1, BLOCKS_M / 2, BLOCKS_M); }

void multiply_tiles() {
  load_blocks(0);
  finish_last_step();
  [[unroll]] for (int step = 0; step + 1 < STEPS; ++step) {
    load_blocks(step + 1);
    multiply_blocks(step, 0, BLOCKS_M);
  }
}

// Which thread holds which element is unspecified, so the sums pass through shared memory.
#define STRIPS (BLOCKS_M * BLOCKS_N / STRIP_BLOCKS)
#define FOURS_IN_LINE (STRIP_BLOCKS * MMA_SIZE / 4)
#define OWN_STRIP (gl_SubgroupID * MMA_SIZE * STRIP_PITCH)

void store_strip(const int strip) {
  [[unroll]] for (int n = 0; n < STRIP_BLOCKS; ++n) {
    coopMatStore(sums[RESULT_ALONG_ROWS != 0 ? n * BLOCKS_N + strip : strip * BLOCKS_N + n], tiles,
                 OWN_STRIP + n * MMA_SIZE / 4, STRIP_PITCH, LAYOUT(RESULT_ALONG_ROWS == 0));
  }
}

void emit_sums(Index slice, Index first_row, Index first_column) {
  finish_last_step();
  barrier();
  // One copy of the epilogue is enough to compile, but the sums must be indexed by constants.
  [[dont_unroll]] for (int strip = 0; strip < STRIPS; ++strip) {
    [[unroll]] for (int known = 0; known < STRIPS; ++known) {
      if (known == strip) store_strip(known);
    }
    subgroupBarrier();
#if UNROLL_K && !BF16X3 && RESULT_VECTOR
    [[unroll]]
#else
    [[dont_unroll]]
#endif
    for (uint first = 0; first < MMA_SIZE * FOURS_IN_LINE; first += SUBGROUP_SIZE) {
      uint line = (first + gl_SubgroupInvocationID % SUBGROUP_SIZE) / FOURS_IN_LINE;
      uint four = (first + gl_SubgroupInvocationID) % FOURS_IN_LINE;
      if (line >= MMA_SIZE) break;
      uint down = RESULT_ALONG_ROWS != 0 ? own_row(0) + 4 * four : own_row(strip) + line;
      uint right = RESULT_ALONG_ROWS != 0 ? own_column(strip) + line : own_column(0) + 4 * four;
      Index row = first_row + Index(down);
      Index column = first_column + Index(right);
      vec4 values = uintBitsToFloat(tiles[OWN_STRIP + line * STRIP_PITCH + four]);
#if BF16X3
      values = mended(row, column, values);
#endif
      emit4(slice, row, column, values);
    }
    subgroupBarrier();
  }
}
