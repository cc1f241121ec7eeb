// A team computes one element of the product, over one chunk of k, straight from memory.

#include "glsl/team.glsl"
#include "ops/matrix/epilogue.glsl"
#include "ops/matrix/loaders.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

void main() {
  Index chunk = team_row(group_index());
  Index column = peel(chunk, args.shape[2]);
  Index row = peel(chunk, args.shape[1]);
  Index slice = chunk;
  Index batch = peel(chunk, args.shape[0]);

  T sum = T(0);
  bool in_range = chunk < args.chunks;
  if (in_range) {
    Place a_line = a_row(batch, row);
    Place b_line = b_row(batch, column);
    Index first_k = chunk * args.chunk_depth;
    Index end_k = min(first_k + args.chunk_depth, args.depth);
    for (Index k = first_k + team_lane(); k < end_k; k += team_size()) {
      Place a_depth = a_k(k);
      T a = a_exists(a_line, a_depth) ? load_a_at(a_line.offset + a_depth.offset) : T(0);
      sum += math_mul(a, load_b_at(b_line.offset + b_k(k).offset));
    }
  }
  sum = team_sum(sum);
  if (in_range && team_lane() == 0) {
    emit(slice, row, column, sum);
  }
}
