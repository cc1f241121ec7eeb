// A team takes one entry of a sparse matrix, and the dot product of two rows that it names.

#include "engines/reduce/team.glsl"
#include "glsl/fault.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

void main() {
  Index entry = team_row(workgroup_index());
  bool in_range = entry < rows_size(0);
  T sum = T(0);
  if (in_range) {
    int64_t row = load_rows(entry), column = load_columns(entry);
    if (uint64_t(row) >= uint64_t(left_size(0))) {
      report_fault(row, left_size(0));
    } else if (uint64_t(column) >= uint64_t(right_size(0))) {
      report_fault(column, right_size(0));
    } else {
      for (Index k = team_lane(); k < left_size(1); k += team_size()) {
        sum += math_mul(load_left(row, k), load_right(column, k));
      }
    }
  }
  sum = team_sum(sum);
  if (in_range && team_lane() == 0) store_dots_at(entry, sum);
}
