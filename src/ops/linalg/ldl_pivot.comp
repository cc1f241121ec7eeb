// A team chooses the next pivot of a matrix as Bunch and Kaufman do. It copies the one or two pivot
// columns, and the one that they displace, as they will be after the swap.

#include "engines/reduce/team.glsl"
#include "ops/linalg/ldl.glsl"
#include "ops/linalg/pivot_search.glsl"

// (1 + sqrt(17)) / 8 bounds the growth of the elements best.
const Real THRESHOLD = BY_WIDTH(0.640388203, 0.6403882032022076lf);

Index matrix;
int order;

T element(int i, int j) {
  T x = load_a(matrix, max(i, j), min(i, j));
  return i > j ? x : i < j ? mirrored(x) : HERMITIAN == 1 ? as_T(real_part(x)) : x;
}

Candidate largest_off_diagonal(int column, int first) {
  Candidate best = Candidate(Real(0), column);
  for (int i = first + team_lane(); i < order; i += team_size()) {
    Real size = pivot_size(element(i, column));
    if (i != column && size > 0) best = better(best, Candidate(size, i));
  }
  return team_best(best);
}

void main() {
  matrix = team_row(workgroup_index());
  order = matrix < a_size(0) ? int(a_size(1)) : 0;
  int k = order > 0 ? load_last(matrix, FIRST) + load_last(matrix, COUNT) : 0;
  Candidate below = largest_off_diagonal(k, k);
  Real beside = largest_off_diagonal(below.position, k).size;
  if (k >= order) {
    if (order == 0 || team_lane() > 0) return;
    store_next(matrix, FIRST, order);
    store_next(matrix, COUNT, 0);
    return;
  }

  Real diagonal = pivot_size(element(k, k));
  bool singular = max(diagonal, below.size) == 0 || isnan(diagonal);
  bool stays = singular || diagonal >= THRESHOLD * below.size * min(1, below.size / beside) ||
               below.size == 0;
  int swapped = stays ? k : below.position;
  int count = stays || pivot_size(element(swapped, swapped)) >= THRESHOLD * beside ? 1 : 2;
  int last = k + count - 1;
  for (int i = k + team_lane(); i < order; i += team_size()) {
    int row = i == last ? swapped : i == swapped ? last : i;
    store_columns(matrix, 0, i, element(row, count == 1 ? swapped : k));
    store_columns(matrix, 1, i, element(row, swapped));
    store_columns(matrix, 2, i, element(row, last));
  }
  if (team_lane() > 0) return;
  store_next(matrix, FIRST, k);
  store_next(matrix, COUNT, count);
  store_next(matrix, SWAPPED, swapped);
  for (int j = k; j <= last; ++j) store_pivots(matrix, j, count == 1 ? swapped + 1 : -swapped - 1);
  if (singular && load_info(matrix) == 0) store_info(matrix, k + 1);
}
