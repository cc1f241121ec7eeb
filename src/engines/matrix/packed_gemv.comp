// Packed weights times FEW vectors, reading the weights once. A team takes 4 of their rows, and each
// member 16 bytes of each at a time. Scales and zeros apply once to the sums over those.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"
#include "engines/matrix/packed.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, vec4, PLUS)

const int STEP = 128 / PACKED_BITS, FOURS_IN_WORD = 8 / PACKED_BITS;
#define EACH(i, count) [[unroll]] for (int i = 0; i < count; ++i)

vec4 sums[FEW][QUADS];

#ifdef DTYPE_f16
#define values_of_pairs float16_values
#else
#define values_of_pairs bfloat16_values
#endif

vec4 load_factors(Index start, const int four) {
#if WIDE_VECTORS
  uvec4 bits = load_constant_bits(args.a, start + 8 * (four / 2), 2);
  return values_of_pairs(four % 2 == 0 ? bits.xy : bits.zw);
#else
  return load4_a_at(start + 4 * four);
#endif
}

// Lines and vectors past the end repeat the last: their results are never stored.
void add_step(Index first_line, Index k) {
  uvec4 bits[4 * QUADS];
  vec4 scales[QUADS], zeros[QUADS], dots[FEW][QUADS];
  float totals[FEW];
  EACH(i, 4 * QUADS) {
    Index first = min(first_line + i, args.columns - 1) * args.depth + k;
    bits[i] = load_constant_bits(args.b, first / STEP, 16);
    vec2 scaling = scaling_of(first);
    scales[i / 4][i % 4] = scaling.x, zeros[i / 4][i % 4] = scaling.y;
  }
  EACH(v, FEW) {
    totals[v] = 0;
    EACH(q, QUADS) dots[v][q] = vec4(0);
  }
  EACH(four, STEP / 4) EACH(q, QUADS) {
    mat4 weights;
    EACH(i, 4) {
      weights[i] = unpack_four(bits[4 * q + i][four / FOURS_IN_WORD] >> four % FOURS_IN_WORD * 16);
    }
    EACH(v, FEW) {
      vec4 x = load_factors(offset_a(0, min(Index(v), args.rows - 1), k), four);
      EACH(i, 4) EACH(e, 4) dots[v][q][i] = fma(x[e], weights[i][e], dots[v][q][i]);
      if (q == 0) totals[v] += x.x + x.y + x.z + x.w;
    }
  }
  EACH(v, FEW) EACH(q, QUADS) {
    sums[v][q] += dots[v][q] * scales[q];
#ifdef HAS_zeros
    sums[v][q] += totals[v] * zeros[q];
#endif
  }
}

void main() {
  Index first_line = 4 * QUADS * team_row(workgroup_index());
  Index end_k = first_line < args.columns ? args.depth : 0;
  EACH(v, FEW) EACH(q, QUADS) sums[v][q] = vec4(0);
  for (Index k = STEP * team_lane(); k < end_k; k += STEP * team_size()) add_step(first_line, k);
  EACH(v, FEW) EACH(q, QUADS) {
    vec4 total = team_sum(sums[v][q]);
    for (int i = team_lane(); i < 4; i += team_size()) emit(0, v, first_line + 4 * q + i, total[i]);
  }
}
