// The inner loop for 16-bit floats on matrix units. A subgroup keeps MMA_SIZE held rows and their
// sums in registers. Which thread has which element of a matrix is unspecified, so scores and
// weights pass through the subgroup's own lines of shared memory.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#ifdef DTYPE_bf16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element float16_t
#endif

#define Matrix(Type, use) coopmat<Type, gl_ScopeSubgroup, MMA_SIZE, MMA_SIZE, use>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

#define OWN_ROWS 1
#define THREAD (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)
// Scores are staged SPAN columns at a time, since less shared memory lets more workgroups run.
#define SPAN (2 * MMA_SIZE)
#define SPAN_FOURS (SPAN / 4 / LANES)
#define own_column(f) ((f) / SPAN_FOURS * SPAN + (own_lane() * SPAN_FOURS + (f) % SPAN_FOURS) * 4)
#define FIRST_LINE (gl_SubgroupID * MMA_SIZE)
#define Sum Matrix(float, gl_MatrixUseAccumulator)
#define HEAD_BLOCKS (HEAD / MMA_SIZE)
#define TILE_BLOCKS (TILE / MMA_SIZE)

void meet() {
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                 gl_SemanticsAcquireRelease);
}

// Elements travel as bits, in vectors of 8. One more vector in each line avoids bank conflicts.
#define VECTORS_IN_LINE (HEAD / 8)
#define TILE_PITCH (VECTORS_IN_LINE + 1)
#define WEIGHT_PITCH (TILE / 8 + 1)
shared uvec4 tiles[2 * TILE * TILE_PITCH];

// A gap after each half of a line does the same, for matrices and for the lanes of a row.
#define STAGING_PITCH (SPAN / 4 + 2)
#define staged(line, column) ((line) * STAGING_PITCH + (column) / 4 + (column) / MMA_SIZE)
shared uvec4 staging[ROWS * STAGING_PITCH];
// The weights of a whole tile take no more room than a span of scores.
#define weights_at(line, column) (staged(FIRST_LINE, 0) + (line) * WEIGHT_PITCH + (column) / 8)

#define LINES_AT_ONCE (WORKGROUP_SIZE / VECTORS_IN_LINE)
#define vector_line(p) (THREAD_DIV(VECTORS_IN_LINE) + (p) * LINES_AT_ONCE)
#define vector_place(p) (vector_line(p) * TILE_PITCH + THREAD_MOD(VECTORS_IN_LINE))

uvec4 load_vector(Rows rows, int p) {
  int column = THREAD_MOD(VECTORS_IN_LINE) * 8;
  uvec4 vector = uvec4(0);
  if (contains(rows, vector_line(p), column)) {
    vector = load_constant_bits(rows.address, offset_in(rows, vector_line(p), column), 2);
  }
  return vector;
}

Matrix(Element, gl_MatrixUseA) held[2 * HEAD_BLOCKS];
Sum sums[2 * HEAD_BLOCKS];
uvec4 coming[2][TILE / LINES_AT_ONCE];

void hold(const int pair, Rows rows) {
  uvec4 vectors[ROWS / LINES_AT_ONCE];
  UNROLLED(p, ROWS / LINES_AT_ONCE) vectors[p] = load_vector(rows, p);
  barrier();
  UNROLLED(p, ROWS / LINES_AT_ONCE) tiles[vector_place(p)] = vectors[p];
  barrier();
  UNROLLED(k, HEAD_BLOCKS) {
    Matrix(Element, gl_MatrixUseA) block;
    coopMatLoad(block, tiles, FIRST_LINE * TILE_PITCH + k * MMA_SIZE / 8, TILE_PITCH, BY_ROWS);
    held[pair * HEAD_BLOCKS + k] = block;
  }
}

void fetch_tiles(Rows scores, Rows values) {
  UNROLLED(p, TILE / LINES_AT_ONCE) {
    coming[SCORES][p] = load_vector(scores, p);
    coming[VALUES][p] = load_vector(values, p);
  }
}

void publish_tiles() {
  UNROLLED(pair, 2) UNROLLED(p, TILE / LINES_AT_ONCE) {
    tiles[pair * TILE * TILE_PITCH + vector_place(p)] = coming[pair][p];
  }
}

#define tile_block(pair, line, feature) \
  (((pair) * TILE + (line) * MMA_SIZE) * TILE_PITCH + (feature) * MMA_SIZE / 8)

Scores multiply(const int pair) {
  Sum products[TILE_BLOCKS];
  UNROLLED(j, TILE_BLOCKS) products[j] = Sum(0);
  UNROLLED(k, HEAD_BLOCKS) UNROLLED(j, TILE_BLOCKS) {
    Matrix(Element, gl_MatrixUseB) streamed;
    coopMatLoad(streamed, tiles, tile_block(pair, j, k), TILE_PITCH, BY_COLUMNS);
    products[j] = coopMatMulAdd(held[pair * HEAD_BLOCKS + k], streamed, products[j]);
  }
  Scores scores;
  UNROLLED(span, TILE / SPAN) {
    meet();
    UNROLLED(j, 2) {
      coopMatStore(products[2 * span + j], staging, staged(FIRST_LINE, j * MMA_SIZE), STAGING_PITCH,
                   BY_ROWS);
    }
    meet();
    UNROLLED(f, SPAN_FOURS) {
      scores[0][span * SPAN_FOURS + f] =
          uintBitsToFloat(staging[staged(own_row(0), uint(own_column(f)))]);
    }
  }
  return scores;
}

uvec2 pack_four(vec4 four) {
#ifdef DTYPE_bf16
  // A conversion may truncate. This adds half a unit of the last place, and as a float: as an
  // integer, it could carry out of a NaN.
  vec4 powers = uintBitsToFloat(floatBitsToUint(four) & 0xff800000u);
  uvec4 bits = floatBitsToUint(fma(powers, vec4(1.0 / 256), four));
  return (bits.xz >> 16) | (bits.yw & 0xffff0000u);
#else
  return uvec2(packHalf2x16(four.xy), packHalf2x16(four.zw));
#endif
}

void accumulate(const int sum, Scores weights, const int pair) {
  meet();
  UNROLLED(p, OWN_FOURS / 2) {
    staging[weights_at(uint(own_row(0)) % MMA_SIZE, uint(own_column(2 * p)))] =
        uvec4(pack_four(weights[0][2 * p]), pack_four(weights[0][2 * p + 1]));
  }
  meet();
  UNROLLED(k, TILE_BLOCKS) {
    Matrix(Element, gl_MatrixUseA) block;
    coopMatLoad(block, staging, weights_at(0, k * MMA_SIZE), WEIGHT_PITCH, BY_ROWS);
    UNROLLED(j, HEAD_BLOCKS) {
      Matrix(Element, gl_MatrixUseB) streamed;
      coopMatLoad(streamed, tiles, tile_block(pair, k, j), TILE_PITCH, BY_ROWS);
      sums[sum * HEAD_BLOCKS + j] = coopMatMulAdd(block, streamed, sums[sum * HEAD_BLOCKS + j]);
    }
  }
}

void clear_sums() { UNROLLED(j, 2 * HEAD_BLOCKS) sums[j] = Sum(0); }

// The lanes of a row share out its line of one matrix.
#define BLOCK_FOURS (MMA_SIZE / 4 / LANES)
#define block_four(f) (own_lane() + (f) * LANES)
#define staged_four(f) staging[own_row(0) * STAGING_PITCH + block_four(f)]

void rescale(const int sum, PerRow factors) {
  meet();
  UNROLLED(f, BLOCK_FOURS) staged_four(f) = uvec4(floatBitsToUint(factors[0]));
  meet();
  Sum spread;
  coopMatLoad(spread, staging, FIRST_LINE * STAGING_PITCH, STAGING_PITCH, BY_ROWS);
  UNROLLED(j, HEAD_BLOCKS) sums[sum * HEAD_BLOCKS + j] = sums[sum * HEAD_BLOCKS + j] * spread;
}

void emit(const int sum, Rows target, PerRow factors) {
  UNROLLED(j, HEAD_BLOCKS) {
    meet();
    coopMatStore(sums[sum * HEAD_BLOCKS + j], staging, FIRST_LINE * STAGING_PITCH, STAGING_PITCH,
                 BY_ROWS);
    meet();
    UNROLLED(f, BLOCK_FOURS) {
      store_four(target, own_row(0), j * MMA_SIZE + block_four(f) * 4,
                 uintBitsToFloat(staged_four(f)) * factors[0]);
    }
  }
}
