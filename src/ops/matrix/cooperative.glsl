// The inner loop for 16-bit floats on matrix hardware. A subgroup sums PART_M x PART_N results in
// float32, as cooperative matrices of SIDE x SIDE.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#ifdef DTYPE_bf16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element float16_t
#endif

// Elements travel as bits.
#define WIDTH 8
#define Packet uvec4
#define Scalar int
#define a_load_packet(i) ELEMENT(Four_u32, args.a, i, 2)
#define b_load_packet(i) ELEMENT(Four_u32, args.b, i, 2)
#define a_load_element(i) load_u16(args.a, i)
#define b_load_element(i) load_u16(args.b, i)
#define set_element(packet, e, value) packet[e / 2] |= uint(value) << (e % 2 * 16)

// A tile keeps its layout in memory. One more packet in each line avoids bank conflicts.
#define A_PITCH ((A_ALONG_K != 0 ? TILE_K : TILE_M) / WIDTH + 1)
#define B_PITCH ((B_ALONG_K != 0 ? TILE_K : TILE_N) / WIDTH + 1)
shared Packet a_tile[(A_ALONG_K != 0 ? TILE_M : TILE_K) * A_PITCH];
shared Packet b_tile[(B_ALONG_K != 0 ? TILE_N : TILE_K) * B_PITCH];

void a_put(int line, int slot, Packet packet) { a_tile[line * A_PITCH + slot] = packet; }
void b_put(int line, int slot, Packet packet) { b_tile[line * B_PITCH + slot] = packet; }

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

void multiply_tiles() {
  [[unroll]] for (int k = 0; k < TILE_K; k += SIDE) {
    Matrix(Element, gl_MatrixUseB) b[BLOCKS_N];
    [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
      coopMatLoad(b[j], b_tile, tile_index(B_ALONG_K, B_PITCH, own_column(j), k), B_PITCH,
                  LAYOUT(B_ALONG_K == 0));
    }
    [[unroll]] for (int i = 0; i < BLOCKS_M; ++i) {
      Matrix(Element, gl_MatrixUseA) a;
      coopMatLoad(a, a_tile, tile_index(A_ALONG_K, A_PITCH, own_row(i), k), A_PITCH,
                  LAYOUT(A_ALONG_K != 0));
      [[unroll]] for (int j = 0; j < BLOCKS_N; ++j) {
        sums[i * BLOCKS_N + j] = coopMatMulAdd(a, b[j], sums[i * BLOCKS_N + j]);
      }
    }
  }
}

// Which thread holds which element is unspecified, so each block passes through shared memory.
#define FOURS_IN_LINE (SIDE / 4)
#define FOURS (SIDE * FOURS_IN_LINE)
shared vec4 staging[GROUP_SIZE / SUBGROUP_SIZE * FOURS];

void emit_sums(Index batch, Index first_row, Index first_column) {
  uint own = gl_SubgroupID * FOURS;
  [[unroll]] for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) {
    coopMatStore(sums[block], staging, own, FOURS_IN_LINE, LAYOUT(RESULT_ALONG_ROWS == 0));
    subgroupBarrier();
    for (uint four = gl_SubgroupInvocationID; four < FOURS; four += SUBGROUP_SIZE) {
      uint line = four / FOURS_IN_LINE;
      uint position = four % FOURS_IN_LINE * 4;
      uint row = own_row(block / BLOCKS_N) + (RESULT_ALONG_ROWS != 0 ? position : line);
      uint column = own_column(block % BLOCKS_N) + (RESULT_ALONG_ROWS != 0 ? line : position);
      emit4(batch, first_row + Index(row), first_column + Index(column), staging[own + four]);
    }
    subgroupBarrier();
  }
}
