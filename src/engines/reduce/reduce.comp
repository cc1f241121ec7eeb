// A team reduces each row. Long rows are cut into pieces, whose totals a second launch combines.
// A thread has BATCH loads under way at once.
// A load fetches ALONG elements of one row, or one element each of ACROSS neighbouring rows.

#include "glsl/math.glsl"
#include "engines/elementwise/operands.glsl"
#include "engines/reduce/team.glsl"
#include "engines/reduce/reducers.glsl"

DECLARE_TEAM_REDUCTION(team_total, Total, combine)
DECLARE_REFERENCE(Partials, Total, 8)

#define LANES (ALONG * ACROSS)

#if LANES == 1
#define FETCH(x) T x##_vector = as_T(load_##x##_at(x##_offset));
#define UNPACK(x) T x = x##_vector;
#else
#define FETCH(x)                                                                 \
  if (HAS_BIT(SHARED_INPUTS, x)) x##_offset = x##_row;                           \
  T4 x##_vector = HAS_BIT(BROADCAST_INPUTS, x) ? T4(T(load_##x##_at(x##_offset))) \
                                               : T4(load4_##x##_at(x##_offset));
#define UNPACK(x) T x = x##_vector[lane];
#endif
#define DECLARE_ROW(x) Index x##_row;
#define START_AT_ROW(x) Index x##_offset = x##_row;
#define KEEP_ROW(x) x##_row = x##_offset;
#define WRITE(x) store_##x##_at(x##_offset, x);

#if WRITES_PARTIALS
#define PIECES args.pieces
#else
#define PIECES 1
#endif

Index first_row;
FOR_INPUTS(DECLARE_ROW)
Total totals[ACROSS], found[BATCH * LANES];

// Fills a slot of `found` from position i of the rows.
void fetch(int slot, Index i) {
#if READS_PARTIALS
  found[slot] = Partials(args.partials).v[int(first_row * args.pieces + i)];
#else
#if WRITES_PARTIALS
  i = abs(args.sweep_start - i);
#endif
  FOR_INPUTS(START_AT_ROW)
  LOCATE(FOR_INPUTS, i, 0, REDUCED_RANK)
  FOR_INPUTS(FETCH)
  [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
    FOR_INPUTS(UNPACK)
    Total total;
#if defined(REDUCE_SUM_PAIR) && defined(FUNCTION)
    total.first = FUNCTION(in0 FOR_LATER_INPUTS(AFTER_COMMA), total.second);
#elif defined(REDUCE_SUM_PAIR)
    total = Total(in0, in1);
#elif defined(FUNCTION)
    total = total_of((FUNCTION(in0 FOR_LATER_INPUTS(AFTER_COMMA))), i + lane % ALONG);
#else
    total = total_of(in0, i + lane % ALONG);
#endif
    found[slot * LANES + lane] = total;
  }
#endif
}

#if defined(SHARES_UNITS) && !READS_PARTIALS
#define FOR_SLOTS(k, lane, slots) [[unroll]] for (int k = lane; k < slots * LANES; k += ACROSS)
#define PREPARE_FOUND(slots)                                                \
  [[unroll]] for (int lane = 0; lane < ACROSS; ++lane) {                    \
    Real largest = 0;                                                       \
    FOR_SLOTS(k, lane, slots) largest = max(largest, size_of(found[k]));    \
    FOR_SLOTS(k, lane, slots) found[k] = in_units_of(found[k], largest);    \
  }
#else
#define PREPARE_FOUND(slots)
#endif

// Adds the first slots to the totals. As a tree, whose equal halves spare the moments a division.
#define ADD_FOUND(slots)                                                                      \
  PREPARE_FOUND(slots)                                                                        \
  [[unroll]] for (int reach = slots * LANES / 2; reach >= ACROSS; reach /= 2) {               \
    [[unroll]] for (int k = 0; k < reach; ++k) found[k] = combine(found[k], found[k + reach]); \
  }                                                                                           \
  [[unroll]] for (int lane = 0; lane < ACROSS; ++lane) {                                      \
    totals[lane] = combine(totals[lane], found[lane]);                                        \
  }

void finish(Index row, Total whole) {
#if defined(finished) && !WRITES_PARTIALS
  Real total = finished(whole);
#else
  Total total = whole;
#endif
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
  first_row = team_row(workgroup_index() / PIECES) * ACROSS;
  bool exists = first_row < args.rows;
  [[unroll]] for (int lane = 0; lane < ACROSS; ++lane) totals[lane] = NOTHING;

#if READS_PARTIALS
  Index end = exists ? args.pieces : 0;
#else
  Index end = exists ? args.row_length : 0;
  FOR_INPUTS(DECLARE_OFFSET)
  LOCATE(FOR_INPUTS, first_row, REDUCED_RANK, RANK)
  FOR_INPUTS(KEEP_ROW)
#endif
  Index i = (workgroup_index() % PIECES * team_size() + team_lane()) * ALONG;
  Index step = PIECES * team_size() * ALONG;
#if BATCH > 1
  for (; i + (BATCH - 1) * step < end; i += BATCH * step) {
    [[unroll]] for (int slot = 0; slot < BATCH; ++slot) fetch(slot, i + slot * step);
    ADD_FOUND(BATCH)
  }
#endif
  for (; i < end; i += step) {
    fetch(0, i);
    ADD_FOUND(1)
  }

  [[unroll]] for (int lane = 0; lane < ACROSS; ++lane) {
    Total total = team_total(totals[lane]);
    if (exists && team_lane() == 0) finish(first_row + lane, total);
  }
}
