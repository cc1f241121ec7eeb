// Finishes a split-K GEMM: a team adds up one element's partial sums.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

void main() {
  Index element = team_row(workgroup_index());
  T sum = T(0);
  bool in_range = element < partials_size(1);
  if (in_range) {
    for (Index chunk = team_lane(); chunk < partials_size(0); chunk += team_size()) {
      sum += load_partials(chunk, element);
    }
  }
  sum = team_sum(sum);
  if (in_range && team_lane() == 0) {
    Index column = peel(element, args.shape[1]);
    Index row = peel(element, args.shape[0]);
    emit(element, row, column, sum);
  }
}
