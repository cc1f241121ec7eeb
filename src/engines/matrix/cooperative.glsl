// The inner loop on matrix units. A subgroup sums PART_M x PART_N results as cooperative matrices
// of MMA_SIZE x MMA_SIZE, MMA_DEPTH terms a step. The operands are 16-bit floats, int8, or BF16X3
// float32.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#if T_IS_INTEGER
#define Element int8_t
#elif BFLOAT16_MATRICES
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element float16_t
#endif

// Elements travel as bits, in vectors of WIDTH.
#define PARTS (BF16X3 != 0 ? 2 : 1)
#define STEPS (TILE_K / MMA_DEPTH)
#define BLOCKS_M (PART_M / MMA_SIZE)
#define BLOCKS_N (PART_N / MMA_SIZE)

// A tile keeps the fast axis that it has in memory. All its bands of MMA_SIZE lines lie side by
// side, and so do all tiles, so one more vector in each long line avoids all bank conflicts.
#define A_LINE ((A_ALONG_K != 0 ? TILE_K : TILE_M) / WIDTH)
#define B_LINE ((B_ALONG_K != 0 ? TILE_K : TILE_N) / WIDTH)
#define A_START 0
#define B_START (TILE_M * TILE_K / WIDTH / MMA_SIZE)
#define PART_SIZE ((TILE_M + TILE_N) * TILE_K / WIDTH / MMA_SIZE)
#define PITCH (STAGES * PARTS * PART_SIZE | 1)

// Afterwards the same memory holds a strip of MMA_SIZE lines of results for each subgroup.
#define STRIP_BLOCKS (RESULT_ALONG_ROWS != 0 ? BLOCKS_M : BLOCKS_N)
#define STRIP_PITCH (STRIP_BLOCKS * MMA_SIZE / 4 + 2 - RESULT_ALONG_ROWS)
#define STRIPS_PITCH (WORKGROUP_SIZE / SUBGROUP_SIZE * STRIP_PITCH)
shared uvec4 tiles[MMA_SIZE * (PITCH > STRIPS_PITCH ? PITCH : STRIPS_PITCH)];

uint line_start(uint line, uint vectors_in_line) {
  return line % MMA_SIZE * PITCH + line / MMA_SIZE * vectors_in_line;
}

uint place_of(int stage, int first_line, int lines_on, int slot, uint vectors_in_line) {
  return stage * PARTS * PART_SIZE + slot + line_start(first_line, vectors_in_line) +
         line_start(lines_on, vectors_in_line);
}

uint block_start(int along_k, uint vectors_in_line, uint block, uint step) {
  return along_k != 0 ? block * vectors_in_line + step * (MMA_DEPTH / WIDTH)
                      : step * vectors_in_line + block * (MMA_SIZE / WIDTH);
}

#define LAYOUT(row_major) \
  ((row_major) ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)
#define Left coopmat<Element, gl_ScopeSubgroup, MMA_SIZE, MMA_DEPTH, gl_MatrixUseA>
#define Right coopmat<Element, gl_ScopeSubgroup, MMA_DEPTH, MMA_SIZE, gl_MatrixUseB>
#define Sum coopmat<T, gl_ScopeSubgroup, MMA_SIZE, MMA_SIZE, gl_MatrixUseAccumulator>

uint own_row_block(int i) { return gl_SubgroupID / (TILE_N / PART_N) * BLOCKS_M + i; }
uint own_column_block(int j) { return gl_SubgroupID % (TILE_N / PART_N) * BLOCKS_N + j; }

Sum sums[BLOCKS_M * BLOCKS_N];
// One step along k is multiplied while the next is loaded.
Left a_blocks[PARTS * BLOCKS_M], next_a_blocks[PARTS * BLOCKS_M];
Right b_blocks[PARTS * BLOCKS_N], next_b_blocks[PARTS * BLOCKS_N];

void load_step(int stage, const int step) {
  [[unroll]] for (int part = 0; part < PARTS; ++part) {
    uint start = (stage * PARTS + part) * PART_SIZE;
    [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
      Right block;
      coopMatLoad(block, tiles,
                  start + B_START + block_start(B_ALONG_K, B_LINE, own_column_block(j), step),
                  PITCH, LAYOUT(B_ALONG_K == 0));
      next_b_blocks[part * BLOCKS_N + j] = block;
    }
    [[unroll]] for (int i = 0; i < BLOCKS_M; ++i) {
      Left block;
      coopMatLoad(block, tiles,
                  start + A_START + block_start(A_ALONG_K, A_LINE, own_row_block(i), step), PITCH,
                  LAYOUT(A_ALONG_K != 0));
      next_a_blocks[part * BLOCKS_M + i] = block;
    }
  }
}

void take_step() {
  [[unroll]] for (int i = 0; i < PARTS * BLOCKS_M; ++i) a_blocks[i] = next_a_blocks[i];
  [[unroll]] for (int j = 0; j < PARTS * BLOCKS_N; ++j) b_blocks[j] = next_b_blocks[j];
}

#define moved(address, elements) (address + uint64_t(int64_t(elements) * BYTES))

#if BF16X3
#include "engines/matrix/bf16x3.glsl"
#else
#define Vector uvec4
#define Scalar int
#define BYTES (T_IS_INTEGER != 0 ? 1 : 2)
#if WIDTH == 8 && T_IS_INTEGER
#define load_vector(address, i) uvec4(unpackUint2x32(load_u64(address, (i) / 8)), 0, 0)
#else
#define load_vector(address, i) load_constant_bits(address, i, BYTES)
#endif
#define a_load_vector(start, i) load_vector(moved(args.a, start), i)
#ifdef PACKED_BITS
uint as_elements(vec2 pair) {
  return BFLOAT16_MATRICES != 0 ? bfloat16_pair(pair) : packHalf2x16(pair);
}
Vector b_load_vector(Index start, Index i) {
  mat2x4 w = load8_weights(start + i);
  return Vector(as_elements(w[0].xy), as_elements(w[0].zw), as_elements(w[1].xy),
                as_elements(w[1].zw));
}
#else
#define b_load_vector(start, i) load_vector(moved(args.b, start), i)
#endif
#define a_load_element(i) load_u16(args.a, i)
#define b_load_element(i) load_u16(args.b, i)
#define set_element(vector, e, value) vector[e / 2] |= uint(value) << (e % 2 * 16)

void put_vector(uint place, Vector vector) { tiles[place] = vector; }

Sum with_product(Sum sum, const int i, const int j) {
  return coopMatMulAdd(a_blocks[i], b_blocks[j], sum);
}
#endif

#define a_put(stage, line, lines_on, slot, vector) \
  put_vector(A_START + place_of(stage, line, lines_on, slot, A_LINE), vector)
#define b_put(stage, line, lines_on, slot, vector) \
  put_vector(B_START + place_of(stage, line, lines_on, slot, B_LINE), vector)

void multiply_blocks(const int first_i, const int end_i) {
  [[unroll]] for (int i = first_i; i < end_i; ++i) {
    [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
      sums[i * BLOCKS_N + j] = with_product(sums[i * BLOCKS_N + j], i, j);
    }
  }
}

void clear_sums() {
  [[unroll]] for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) sums[block] = Sum(0);
}

void begin_tiles(int stage) {
  load_step(stage, 0);
  take_step();
}

void multiply_tiles(int stage) {
  [[unroll]] for (int step = 1; step < STEPS; ++step) {
    load_step(stage, step);
    multiply_blocks(0, BLOCKS_M);
    take_step();
  }
}

// The last step stays in registers, to keep the matrix units busy across the barriers.
#define BLOCKS_WHILE_TILES_CHANGE (STAGES == 1 ? BLOCKS_M / 2 : 0)
void multiply_while_tiles_change() { multiply_blocks(0, BLOCKS_WHILE_TILES_CHANGE); }

void advance_tiles(int stage) {
  load_step(stage, 0);
  multiply_blocks(BLOCKS_WHILE_TILES_CHANGE, BLOCKS_M);
  take_step();
}

#include "engines/matrix/strips.glsl"
