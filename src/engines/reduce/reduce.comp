// A team reduces each row. Long rows are cut into pieces, whose totals a second launch combines.
// A load fetches ALONG elements of one row, or one element each of ACROSS neighbouring rows.

#include "glsl/math.glsl"
#include "engines/elementwise/operands.glsl"
#include "engines/reduce/team.glsl"
#include "engines/reduce/reducers.glsl"

DECLARE_TEAM_REDUCTION(team_total, Total, combine)
DECLARE_REFERENCE(Partials, Total, 8)

#if ALONG * ACROSS == 1
#define FETCH(x) T x##_vector = as_T(load_##x##_at(x##_offset));
#define UNPACK(x) T x = x##_vector;
#else
#define FETCH(x)                                                     \
  T4 x##_vector = x##_stride(ALONG > 1 ? 0 : REDUCED_RANK) == 0      \
                      ? T4(T(load_##x##_at(x##_offset)))             \
                      : T4(load4_##x##_at(x##_offset));
#define UNPACK(x) T x = x##_vector[lane];
#endif
#define START_AT_ROW(x) Index x##_offset = x##_row;
#define KEEP_ROW(x) Index x##_row = x##_offset;
#define WRITE(x) store_##x##_at(x##_offset, x);

#if WRITES_PARTIALS
#define PIECES args.pieces
#else
#define PIECES 1
#endif

void finish(Index row, Total total) {
  FOR_OUTPUTS(DECLARE_OFFSET)
  LOCATE(FOR_OUTPUTS, row, REDUCED_RANK, RANK)
#if WRITES_PARTIALS
  Partials(args.partials).v[int(row * PIECES + workgroup_index() % PIECES)] = total;
#elif defined(WRITES_POSITION) && defined(HAS_out1)
  store_out0_at(out0_offset, total.value);
  store_out1_at(out1_offset, total.position);
#elif defined(WRITES_POSITION)
  store_out0_at(out0_offset, total.position);
#else
  Real count = Real(args.row_length);
  FOR_OUTPUTS(DECLARE_VALUE)
  out0 = as_T((RESULT));
  FOR_OUTPUTS(WRITE)
#endif
}

void main() {
  Index row = team_row(workgroup_index() / PIECES) * ACROSS;
  bool exists = row < args.rows;
  Total totals[ACROSS];
  [[unroll]] for (int lane = 0; lane < ACROSS; ++lane) totals[lane] = NOTHING;

#if READS_PARTIALS
  for (Index i = team_lane(); exists && i < args.pieces; i += team_size()) {
    totals[0] = combine(totals[0], Partials(args.partials).v[int(row * args.pieces + i)]);
  }
#else
  FOR_INPUTS(DECLARE_OFFSET)
  LOCATE(FOR_INPUTS, row, REDUCED_RANK, RANK)
  FOR_INPUTS(KEEP_ROW)
  Index first = (workgroup_index() % PIECES * team_size() + team_lane()) * ALONG;
  Index end = exists ? args.row_length : 0;
  for (Index i = first; i < end; i += PIECES * team_size() * ALONG) {
    FOR_INPUTS(START_AT_ROW)
    LOCATE(FOR_INPUTS, i, 0, REDUCED_RANK)
    FOR_INPUTS(FETCH)
    Total found[ALONG * ACROSS];
    [[unroll]] for (int lane = 0; lane < ALONG * ACROSS; ++lane) {
      FOR_INPUTS(UNPACK)
#if defined(REDUCE_SUM_PAIR) && defined(FUNCTION)
      found[lane].first = FUNCTION(in0 FOR_LATER_INPUTS(AFTER_COMMA), found[lane].second);
#elif defined(REDUCE_SUM_PAIR)
      found[lane] = Total(in0, in1);
#elif defined(FUNCTION)
      found[lane] = total_of((FUNCTION(in0 FOR_LATER_INPUTS(AFTER_COMMA))), i + lane % ALONG);
#else
      found[lane] = total_of(in0, i + lane % ALONG);
#endif
    }
#if ALONG > 1
    found[0] = combine(combine(found[0], found[1]), combine(found[2], found[3]));
#endif
    [[unroll]] for (int lane = 0; lane < ACROSS; ++lane) {
      totals[lane] = combine(totals[lane], found[lane]);
    }
  }
#endif

  [[unroll]] for (int lane = 0; lane < ACROSS; ++lane) {
    Total total = team_total(totals[lane]);
    if (exists && team_lane() == 0) finish(row + lane, total);
  }
}
