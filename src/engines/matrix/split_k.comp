// Finishes a split-K GEMM: a team adds up the partial sums of one element, or of four.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"

#if RESULT_VECTOR
#define Sums T4
#define load_sums load4_partials_at
#define emit_sums emit4
#else
#define Sums T
#define load_sums load_partials_at
#define emit_sums emit
#endif
#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, Sums, PLUS)

void main() {
  Index element = team_row(workgroup_index()) * (RESULT_VECTOR != 0 ? 4 : 1);
  Sums sums = Sums(0);
  bool in_range = element < partials_size(1);
  if (in_range) {
    for (Index chunk = team_lane(); chunk < partials_size(0); chunk += team_size()) {
      sums += load_sums(chunk * partials_stride(0) + element);
    }
  }
  sums = team_sum(sums);
  if (in_range && team_lane() == 0) {
    Index place = peel(element, args.shape[1]);
    Index line = peel(element, args.shape[0]);
    emit_sums(element, RESULT_ALONG_ROWS != 0 ? place : line, RESULT_ALONG_ROWS != 0 ? line : place,
              sums);
  }
}
