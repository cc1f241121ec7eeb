// A team works on each row, in vectors of WIDTH elements; see run_by_rows() in
// engines/reduce/team.h.
// A row that is short enough is read once, and held in registers between the passes over it.

#include "glsl/math.glsl"
#include "engines/reduce/team.glsl"

T plus(T a, T b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sum, T, plus)

#if WIDTH == 1
#define Vector T
#define LOAD(x, i) T(load_##x##_at(i))
#define STORE(x, i, vector) store_##x##_at(i, vector)
T sum_of(T vector) { return vector; }
T max_of(T vector) { return vector; }
T exp_of(T vector) { return math_exp(vector); }
#else
#define Vector T4
#define LOAD(x, i) T4(load4_##x##_at(i))
#define STORE(x, i, vector) store4_##x##_at(i, vector)
T sum_of(T4 p) { return (p.x + p.y) + (p.z + p.w); }
T max_of(T4 p) { return math_max(math_max(p.x, p.y), math_max(p.z, p.w)); }
T4 exp_of(T4 p) { return T4(math_exp(p.x), math_exp(p.y), math_exp(p.z), math_exp(p.w)); }
#endif

// This thread's vectors, as offsets. There are none in a row past the end.
struct Share {
  Index row, start, first, end, step;
} share;

void find_share() {
  Index row = team_row(workgroup_index()), outer = row;
  Index spacing = args.spacing[0].value;
  Index inner = peel(outer, args.spacing[0]);
  Index start = outer * args.row_length * spacing + inner;
  share = Share(row, start, start + team_lane() * WIDTH * spacing,
                start + args.row_length * spacing, team_size() * WIDTH * spacing);
  if (row >= args.rows) share = Share(row, 0, 0, 0, 1);
}

// After HOLD(x), GET(x) is the vector at `offset` inside FOR_SHARE.
Index offset;
#if HELD_VECTORS > 0
#define FOR_SHARE                                            \
  [[unroll]] for (int held = 0; held < HELD_VECTORS; ++held) \
    if ((offset = share.first + held * share.step) < share.end)
// Without a branch, so that all the loads are under way at once.
#define HOLD(x)                                                \
  Vector x##_held[HELD_VECTORS];                               \
  [[unroll]] for (int held = 0; held < HELD_VECTORS; ++held) { \
    offset = share.first + held * share.step;                  \
    x##_held[held] = LOAD(x, offset < share.end ? offset : share.start); \
  }
#define GET(x) x##_held[held]
#else
#define FOR_SHARE for (offset = share.first; offset < share.end; offset += share.step)
#define HOLD(x)
#define GET(x) LOAD(x, offset)
#endif
