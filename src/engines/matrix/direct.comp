// A team computes one element of the product, over one chunk of k, straight from memory.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"
#include "engines/matrix/loaders.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

void main() {
  Index chunk = team_row(workgroup_index());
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
      sum += term(a_line, b_line, k);
    }
  }
  sum = team_sum(sum);
  if (in_range && team_lane() == 0) {
    emit(slice, row, column, sum);
  }
}
