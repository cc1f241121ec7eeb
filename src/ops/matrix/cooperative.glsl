// The inner loop on matrix hardware. A subgroup sums PART_M x PART_N results in float32, as
// cooperative matrices of SIDE x SIDE. The operands are 16-bit floats, or DECOMPOSED float32.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#if BFLOAT16_MATRICES
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element float16_t
#endif

#define WIDTH 8
#define STORED_K (DECOMPOSED != 0 ? 2 * TILE_K : TILE_K)

// A tile keeps its layout in memory. One more packet in each line avoids bank conflicts.
#define A_PITCH ((A_ALONG_K != 0 ? STORED_K : TILE_M) / WIDTH + 1)
#define B_PITCH ((B_ALONG_K != 0 ? STORED_K : TILE_N) / WIDTH + 1)
shared uvec4 a_tile[(A_ALONG_K != 0 ? TILE_M : STORED_K) * A_PITCH];
shared uvec4 b_tile[(B_ALONG_K != 0 ? TILE_N : STORED_K) * B_PITCH];

uint tile_index(int along_k, uint pitch, uint row, uint k) {
  return along_k != 0 ? row * pitch + k / WIDTH : k * pitch + row / WIDTH;
}

#define LAYOUT(row_major) \
  ((row_major) ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)
#define Matrix(Type, use) coopmat<Type, gl_ScopeSubgroup, SIDE, SIDE, use>
#define BLOCKS_M (PART_M / SIDE)
#define BLOCKS_N (PART_N / SIDE)

uint own_row(int i) { return gl_SubgroupID / (TILE_N / PART_N) * PART_M + i * SIDE; }
uint own_column(int j) { return gl_SubgroupID % (TILE_N / PART_N) * PART_N + j * SIDE; }

Matrix(float, gl_MatrixUseAccumulator) sums[BLOCKS_M * BLOCKS_N];

void clear_sums() {
  [[unroll]] for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) {
    sums[block] = Matrix(float, gl_MatrixUseAccumulator)(0);
  }
}

#define LOAD_A(matrix, i, k)                                                          \
  coopMatLoad(matrix, a_tile, tile_index(A_ALONG_K, A_PITCH, own_row(i), k), A_PITCH, \
              LAYOUT(A_ALONG_K != 0))
#define LOAD_B(matrix, j, k)                                                             \
  coopMatLoad(matrix, b_tile, tile_index(B_ALONG_K, B_PITCH, own_column(j), k), B_PITCH, \
              LAYOUT(B_ALONG_K == 0))

#if DECOMPOSED
#include "ops/matrix/decomposed.glsl"
#else
// Elements travel as bits.
#define Packet uvec4
#define Scalar int
#define a_load_packet(i) ELEMENT(Four_u32, args.a, i, 2)
#define b_load_packet(i) ELEMENT(Four_u32, args.b, i, 2)
#define a_load_element(i) load_u16(args.a, i)
#define b_load_element(i) load_u16(args.b, i)
#define set_element(packet, e, value) packet[e / 2] |= uint(value) << (e % 2 * 16)

void a_put(int line, int slot, Packet packet) { a_tile[line * A_PITCH + slot] = packet; }
void b_put(int line, int slot, Packet packet) { b_tile[line * B_PITCH + slot] = packet; }

void multiply_tiles() {
  [[unroll]] for (int k = 0; k < TILE_K; k += SIDE) {
    Matrix(Element, gl_MatrixUseB) b[BLOCKS_N];
    [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
      LOAD_B(b[j], j, k);
    }
    [[unroll]] for (int i = 0; i < BLOCKS_M; ++i) {
      Matrix(Element, gl_MatrixUseA) a;
      LOAD_A(a, i, k);
      [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
        sums[i * BLOCKS_N + j] = coopMatMulAdd(a, b[j], sums[i * BLOCKS_N + j]);
      }
    }
  }
}
#endif

// Which thread holds which element is unspecified, so each block passes through shared memory.
#define FOURS_IN_LINE (SIDE / 4)
#define FOURS (SIDE * FOURS_IN_LINE)
shared vec4 staging[GROUP_SIZE / SUBGROUP_SIZE * FOURS];

#define STAGE(block) \
  coopMatStore(sums[block], staging, own, FOURS_IN_LINE, LAYOUT(RESULT_ALONG_ROWS == 0))

void emit_sums(Index slice, Index first_row, Index first_column) {
  uint own = gl_SubgroupID * FOURS;
#if DECOMPOSED
  // One copy of mended() is enough to compile, but the sums must be indexed by constants.
  [[dont_unroll]] for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) {
    [[unroll]] for (int known = 0; known < BLOCKS_M * BLOCKS_N; ++known) {
      if (known == block) STAGE(known);
    }
#else
  [[unroll]] for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) {
    STAGE(block);
#endif
    subgroupBarrier();
    for (uint four = gl_SubgroupInvocationID; four < FOURS; four += SUBGROUP_SIZE) {
      uint line = four / FOURS_IN_LINE;
      uint position = four % FOURS_IN_LINE * 4;
      uint down = own_row(block / BLOCKS_N) + (RESULT_ALONG_ROWS != 0 ? position : line);
      uint right = own_column(block % BLOCKS_N) + (RESULT_ALONG_ROWS != 0 ? line : position);
      Index row = first_row + Index(down);
      Index column = first_column + Index(right);
      vec4 values = staging[own + four];
#if DECOMPOSED
      values = mended(slice, row, column, values);
#endif
      emit4(slice, row, column, values);
    }
    subgroupBarrier();
  }
}
