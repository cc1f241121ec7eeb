// A thread takes one chunk of the middle dimension; see scan() in scan.cpp.

#include "glsl/element.glsl"
#include "engines/scan/combiners.glsl"

DECLARE_REFERENCE(Totals, Total, 8)
#define TOTAL(i) ELEMENT(Totals, args.totals, offset_totals(at[0], i, at[2], 0), 8)
#define SOURCE(i) total_of(as_T(load_source(at[0], i, at[2])), i)

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index first = at[1] * CHUNK, end = min(first + CHUNK, args.count);
  Total running = NOTHING;

#if !defined(HAS_target)
  for (Index i = first; i < end; ++i) {
#ifdef HAS_source
    running = combine(running, SOURCE(i));
#else
    running = combine(running, TOTAL(args.start + i));
    TOTAL(args.start + i) = running;
#endif
  }
  TOTAL(args.next_start + at[1]) = running;

#else
#if LEVELS > 0
  Total before[LEVELS];
  Index place = at[1];
  [[unroll]] for (int level = 0; level < LEVELS; ++level, place /= CHUNK) {
    before[level] = NOTHING;
    if (place % CHUNK > 0) before[level] = TOTAL(args.starts[level] + place - 1);
  }
#endif
  for (Index i = first; i < end; ++i) {
    running = combine(running, SOURCE(i));
    Total whole = running;
#if LEVELS > 0
    [[unroll]] for (int level = 0; level < LEVELS; ++level) whole = combine(before[level], whole);
#endif
    Index offset = offset_target(at[0], i, at[2]);
    store_target_at(offset, value_of(whole));
#ifdef HAS_positions
    store_positions_at(offset, whole.position);
#endif
  }
#endif
}
