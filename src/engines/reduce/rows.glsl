// A team works on each row, in vectors of WIDTH elements; see rows.h.
// A thread has a batch of SLOTS vectors in registers. If that is all its share, the row is read
// once. Otherwise the passes go up and down in turns, and each starts with what is still at hand.

#include "glsl/math.glsl"
#include "engines/elementwise/sweep.glsl"
#include "engines/reduce/team.glsl"

T plus(T a, T b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sum, T, plus)

#if WIDTH == 1
#define Vector T
#define SPACING args.spacing[0].value
#define LOAD(x, i) T(load_##x##_at(i))
#define STORE(x, i, vector) store_##x##_at(i, vector)
T sum_of(T vector) { return vector; }
T max_of(T vector) { return vector; }
T exp_of(T vector) { return math_exp(vector); }
#else
#define Vector T4
#define SPACING 1
#define LOAD(x, i) T4(load4_##x##_at(i))
#define STORE(x, i, vector) store4_##x##_at(i, vector)
T sum_of(T4 p) { return (p.x + p.y) + (p.z + p.w); }
T max_of(T4 p) { return math_max(math_max(p.x, p.y), math_max(p.z, p.w)); }
T4 exp_of(T4 p) { return T4(math_exp(p.x), math_exp(p.y), math_exp(p.z), math_exp(p.w)); }
#endif

struct Row {
  bool exists;
  Index index, outer, inner;  // of the last row, for a team past the end
  Index start;
  Index lead;  // how far before it the first batch begins
} row;

// The first column of this thread's batch, and the way to its next.
Index batch, batch_step;

// The kernel loads what it needs of a column into its slot.
void fetch(int slot, Index column);

Index offset_of(Index column) { return row.start + column * SPACING; }
Index column_of(int slot) { return batch + slot * team_size() * WIDTH; }
bool is_in_row(int slot) {
  return (HOLDS_ROW == 1 || slot > 0 || batch >= 0) && column_of(slot) < args.row_length;
}

// Without a branch, so that all the loads are under way at once.
void fetch_batch() {
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
    fetch(slot, is_in_row(slot) ? column_of(slot) : 0);
  }
}

// Follow it with fetch_batch(), unless the rows are empty.
void find_row(Index workgroup) {
  Index index = team_row(workgroup);
  row.exists = index < args.rows;
  row.outer = row.index = min(index, args.rows - 1);
  row.inner = WIDTH == 1 ? peel(row.outer, args.spacing[0]) : 0;
  row.start = row.outer * args.row_length * SPACING + row.inner;
  // Long rows of odd lengths are still moved in whole cache lines.
  row.lead = HOLDS_ROW == 1 ? 0 : row.start & args.line_mask;
  batch = team_lane() * WIDTH - row.lead;
  batch_step = SLOTS * team_size() * WIDTH;
}

// False at the end of a pass, where it turns round.
bool next_batch() {
  if (HOLDS_ROW == 1) return false;
  if (!row.exists || batch + batch_step < -row.lead || batch + batch_step >= args.row_length) {
    batch_step = -batch_step;
    return false;
  }
  batch += batch_step;
  fetch_batch();
  return true;
}

// These give `slot` and its `column`.
Index column;
#define FOR_BATCHES for (bool more = true; more; more = next_batch())
#define FOR_SLOTS                                     \
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) \
    if (column = column_of(slot), row.exists && is_in_row(slot))
#define FOR_SHARE FOR_BATCHES FOR_SLOTS
