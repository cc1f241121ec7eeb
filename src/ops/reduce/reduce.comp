// A team reduces each row. Long rows are cut into pieces, whose totals a second launch combines.

#include "glsl/math.glsl"
#include "glsl/operands.glsl"
#include "glsl/team.glsl"
#include "ops/reduce/reducers.glsl"

DECLARE_TEAM_REDUCTION(team_total, Total, combine)
DECLARE_REFERENCE(Partials, Total, 8)

#define START_AT_ROW(x) Index x##_offset = x##_row;
#define KEEP_ROW(x) Index x##_row = x##_offset;
#define FETCH(x) T x = as_T(load_##x##_at(x##_offset));
#define WRITE(x) store_##x##_at(x##_offset, x);

void main() {
#if WRITES_PARTIALS
  Index pieces = args.pieces;
#else
  const Index pieces = 1;
#endif
  Index piece = group_index() % pieces;
  Index row = team_row(group_index() / pieces);
  bool exists = row < args.rows;
  FOR_OPERANDS(DECLARE_OFFSET)
  LOCATE(FOR_OPERANDS, row, REDUCED_RANK, RANK)

  Total total = NOTHING;
#if READS_PARTIALS
  for (Index i = team_lane(); exists && i < args.pieces; i += team_size()) {
    total = combine(total, Partials(args.partials).v[int(row * args.pieces + i)]);
  }
#else
  FOR_INPUTS(KEEP_ROW)
  Index end = exists ? args.row_length : 0;
  for (Index i = piece * team_size() + team_lane(); i < end; i += pieces * team_size()) {
    FOR_INPUTS(START_AT_ROW)
    LOCATE(FOR_INPUTS, i, 0, REDUCED_RANK)
    FOR_INPUTS(FETCH)
    total = combine(total, total_of((ELEMENT_VALUE), i));
  }
#endif
  total = team_total(total);
  if (!exists || team_lane() != 0) return;

#if WRITES_PARTIALS
  Partials(args.partials).v[int(row * pieces + piece)] = total;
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
