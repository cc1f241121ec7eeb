// Packed weights times FEW vectors, reading the weights once. A team takes 4 of their rows, and each
// member 16 bytes of each at a time. Scales and zeros apply once to the sums over those.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"
#include "engines/matrix/packed.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, vec4, PLUS)

const int STEP = 128 / PACKED_BITS, FOURS_IN_WORD = 8 / PACKED_BITS;

vec4 sums[FEW];

// Threads read these far apart, so the fewer loads the better.
vec4 load_factors(Index start, const int four) {
#if WIDE_VECTORS
  uvec4 bits = load_constant_bits(args.a, start + four / 2 * 8, 2);
  uvec2 pairs = four % 2 == 0 ? bits.xy : bits.zw;
#ifdef DTYPE_f16
  return float16_values(pairs);
#else
  return bfloat16_values(pairs);
#endif
#else
  return load4_a_at(start + 4 * four);
#endif
}

// Lines and vectors past the end repeat the last: their results are never stored.
void add_step(Index first_line, Index k) {
  uvec4 bits[4];
  vec4 scales, zeros, dots[FEW];
  float totals[FEW];
  [[unroll]] for (int i = 0; i < 4; ++i) {
    Index first = min(first_line + i, args.columns - 1) * args.depth + k;
    bits[i] = load_constant_bits(args.b, first / STEP, 16);
    vec2 scaling = scaling_of(first);
    scales[i] = scaling.x, zeros[i] = scaling.y;
  }
  [[unroll]] for (int v = 0; v < FEW; ++v) dots[v] = vec4(0), totals[v] = 0;
  [[unroll]] for (int four = 0; four < STEP / 4; ++four) {
    mat4 weights;
    [[unroll]] for (int i = 0; i < 4; ++i) {
      weights[i] = unpack_four(bits[i][four / FOURS_IN_WORD] >> four % FOURS_IN_WORD * 16);
    }
    [[unroll]] for (int v = 0; v < FEW; ++v) {
      vec4 x = load_factors(offset_a(0, min(Index(v), args.rows - 1), k), four);
      [[unroll]] for (int e = 0; e < 4; ++e) {
        dots[v] += x[e] * vec4(weights[0][e], weights[1][e], weights[2][e], weights[3][e]);
      }
      totals[v] += x.x + x.y + x.z + x.w;
    }
  }
  [[unroll]] for (int v = 0; v < FEW; ++v) {
    sums[v] += dots[v] * scales;
#ifdef HAS_zeros
    sums[v] += totals[v] * zeros;
#endif
  }
}

void main() {
  Index first_line = 4 * team_row(workgroup_index());
  Index end_k = first_line < args.columns ? args.depth : 0;
  [[unroll]] for (int v = 0; v < FEW; ++v) sums[v] = vec4(0);
  for (Index k = STEP * team_lane(); k < end_k; k += STEP * team_size()) add_step(first_line, k);
  [[unroll]] for (int v = 0; v < FEW; ++v) {
    vec4 total = team_sum(sums[v]);
    for (int i = team_lane(); i < 4; i += team_size()) emit(0, v, first_line + i, total[i]);
  }
}
