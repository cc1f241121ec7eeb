// Householder's QR of up to WIDTH columns. A team holds each column, ROWS rows to a member.
//
// A CHUNKED panel is too tall for one workgroup. Its chunks must then add up their inner products,
// so a launch ends one column's step with the sums of the last launch, and begins the next.

#include "engines/reduce/team.glsl"
#include "ops/linalg/householder.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

// The column that is being reflected. The padding spreads the members over the banks.
#define PITCH (ROWS / 4 + 1)
shared T4 reflected[WORKGROUP_SIZE / WIDTH * PITCH];
shared T heads[WORKGROUP_SIZE], overlaps[WORKGROUP_SIZE];

T held[ROWS];
int team, column, slot;
Index matrix, first_row;
// Of the team's own column, once it has been reflected.
Reflector own = Reflector(0, T(0), T(0));

#define FOR_OWN_ROWS(r) [[unroll]] for (int r = 0; r < ROWS; ++r)
Index row_of(int r) { return first_row + (r << args.team_shift); }
bool is_below(int r, int j) { return r >= WIDTH || row_of(r) > j; }

void share_column(int j) {
  barrier();
  if (column == j) {
    [[unroll]] for (int r = 0; r < ROWS; r += 4) reflected[slot + r / 4] = FOUR_OF(held, r);
  }
  FOR_OWN_ROWS(r) {
    if (r < WIDTH && row_of(r) == j) heads[team] = held[r];
  }
  barrier();
}

T find_overlap(int j) {
  T sums[4] = T[](T(0), T(0), T(0), T(0));
  if (column >= j) {
    T4 x;
    FOR_OWN_ROWS(r) {
      if (r % 4 == 0) x = reflected[slot + r / 4];
      if (is_below(r, j)) sums[r % 4] += math_mul(math_conj(x[r % 4]), held[r]);
    }
  }
  return team_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

void reflect_by(int j, T overlap) {
  if (team_lane() == 0) overlaps[team] = overlap;
  barrier();
  int leader = team - column + j;
  Reflector h = reflector_for(heads[leader], real_part(overlaps[leader]));
  if (column == j) own = h;
  if (column <= j || h.tau == T(0)) return;
  T amount = amount_for(h, heads[team], overlap), scaled = math_mul(amount, h.scale);
  T4 x;
  FOR_OWN_ROWS(r) {
    if (r % 4 == 0) x = reflected[slot + r / 4];
    if (is_below(r, j)) held[r] -= math_mul(x[r % 4], scaled);
    else if (row_of(r) == j) held[r] -= amount;
  }
}

void main() {
  team = int(team_row(0));
  column = team % WIDTH;
  slot = ((team / WIDTH << args.team_shift) + team_lane()) * PITCH;
  matrix = team_row(workgroup_index()) / WIDTH;
  Index chunk = peel(matrix, args.chunks[0]);
  first_row = (chunk * ROWS << args.team_shift) + team_lane();
  // The columns that this launch finishes.
  int first = CHUNKED == 1 ? int(args.step) - 1 : 0, last = CHUNKED == 1 ? first : WIDTH;
  bool present = matrix < a_size(0) && column < a_size(2) && column >= first;
  Index rows = present ? a_size(1) : 0;
  FOR_OWN_ROWS(r) held[r] = row_of(r) < rows ? load_a(matrix, row_of(r), column) : T(0);

#if CHUNKED
  if (first >= 0) {
    T overlap = T(0), head = present ? load_last_heads(matrix, column) : T(0);
    for (Index k = team_lane(); present && k < last_overlaps_size(2); k += team_size()) {
      overlap += load_last_overlaps(matrix, column, k);
    }
    share_column(first);
    if (team_lane() == 0) heads[team] = head;
    reflect_by(first, team_sum(overlap));
  }
  if (args.step < a_size(2)) {
    share_column(first + 1);
    T overlap = find_overlap(first + 1);
    if (present && team_lane() == 0) store_next_overlaps(matrix, column, chunk, overlap);
    if (present && first_row == 0) store_next_heads(matrix, column, heads[team]);
  }
  if (first < 0) return;
#else
  for (int j = 0; j < a_size(2); ++j) {
    share_column(j);
    reflect_by(j, find_overlap(j));
  }
#endif

  bool finished = column <= last;
  FOR_OWN_ROWS(r) {
    if (finished && is_below(r, column)) held[r] = math_mul(held[r], own.scale);
    else if (finished && row_of(r) == column) held[r] = as_T(own.beta);
    if (row_of(r) < rows) store_a(matrix, row_of(r), column, held[r]);
  }
  if (present && finished && first_row == 0) store_tau(matrix, column, own.tau);
}
