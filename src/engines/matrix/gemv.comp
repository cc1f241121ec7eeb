// A matrix times FEW vectors, reading the matrix once. A team takes 4 of its lines over one chunk
// of k, and each member loads blocks of 4 x 4 along whichever axis is dense.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T4, PLUS)

// Lines and vectors past the end repeat the last: their results are never stored.
void load_block(Index batch, Index first_line, Index k, out T4 by_k[4]) {
  [[unroll]] for (int i = 0; i < 4; ++i) {
#if TEAMS_INTERLEAVED
    by_k[i] = load4_matrix_at(offset_matrix(batch, first_line, k + i));
#else
    T4 line = load4_matrix_at(offset_matrix(batch, min(first_line + i, matrix_size(1) - 1), k));
    [[unroll]] for (int e = 0; e < 4; ++e) {
      by_k[e][i] = line[e];
    }
#endif
  }
}

T4 load_factors(Index batch, int vector, Index k) {
  Index start = offset_vectors(batch, min(Index(vector), vectors_size(1) - 1), k);
#if DENSE_VECTORS
  return load4_vectors_at(start);
#else
  T4 factors;
  [[unroll]] for (int e = 0; e < 4; ++e) {
    factors[e] = load_vectors_at(start + e * vectors_stride(2));
  }
  return factors;
#endif
}

void main() {
  Index chunk = team_row(workgroup_index());
  Index first_line = 4 * peel(chunk, args.shape[1]);
  Index slice = chunk;
  Index batch = peel(chunk, args.shape[0]);
  bool in_range = chunk < args.chunks;
  Index first_k = in_range ? chunk * args.chunk_depth : 0;
  Index end_k = in_range ? min(first_k + args.chunk_depth, matrix_size(2)) : 0;

  T4 sums[FEW];
  [[unroll]] for (int v = 0; v < FEW; ++v) {
    sums[v] = T4(0);
  }
  for (Index k = first_k + 4 * team_lane(); k < end_k; k += 4 * team_size()) {
    T4 by_k[4];
    load_block(batch, first_line, k, by_k);
    [[unroll]] for (int v = 0; v < FEW; ++v) {
      T4 factors = load_factors(batch, v, k);
      [[unroll]] for (int e = 0; e < 4; ++e) {
        sums[v] += by_k[e] * factors[e];
      }
    }
  }

  // The sums move down, so that one copy of the code serves them all from registers.
  for (Index v = 0; v < vectors_size(1); ++v) {
    T4 total = team_sum(sums[0]);
    [[unroll]] for (int next = 1; next < FEW; ++next) {
      sums[next - 1] = sums[next];
    }
    for (int i = team_lane(); in_range && i < 4; i += team_size()) {
      Index line = first_line + i;
      emit(slice, FEW_ROWS != 0 ? v : line, FEW_ROWS != 0 ? line : v, total[i]);
    }
  }
}
