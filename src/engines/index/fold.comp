// `order` sorts the places that values go to. A thread takes the runs of equal places that start in
// its stretch of the order, and combines their values one after another. So that no thread runs for
// long, a launch without the table first combines each chunk of the order that has a single place.

#include "engines/index/combine.glsl"
#include "engines/sort/bisect.glsl"

#if LANES == 4
#define Value T4
#define LOAD(name, offset) load4_##name##_at(offset)
#define STORE(name, offset, value) store4_##name##_at(offset, value)

Value combine(Value a, Value b) {
  return Value(combine(a.x, b.x), combine(a.y, b.y), combine(a.z, b.z), combine(a.w, b.w));
}
Value load_value(Index offset) {
  Value v = as_T4(load4_values_at(offset));
  return Value(scaled_by_alpha(v.x), scaled_by_alpha(v.y), scaled_by_alpha(v.z),
               scaled_by_alpha(v.w));
}
#else
#define Value T
#define LOAD(name, offset) load_##name##_at(offset)
#define STORE(name, offset, value) store_##name##_at(offset, value)
#define load_value value_at
#endif

Index in_values = 0, in_slice;

Index place_at(Index rank) { return Index(load_places_at(rank)); }

Value ranked_value(Index rank) {
  Index element = Index(load_order_at(rank)), offset = in_values;
  [[unroll]] for (int d = RANK - 1; d > 0; --d) {
    offset += peel(element, args.places_shape[d]) * values_stride(d);
  }
  return load_value(offset + element * values_stride(0));
}

Value chunk_value(Index chunk) { return LOAD(chunks, offset_chunks(chunk, in_slice)); }

// No load decides whether the loop goes on, so several can be in flight.
#define DECLARE_FOLD(name, term)                                          \
  Value name(Value total, Index first, Index end) {                       \
    for (; first < end; first += IN_FLIGHT) {                             \
      Value terms[IN_FLIGHT];                                             \
      [[unroll]] for (int k = 0; k < IN_FLIGHT; ++k) {                    \
        terms[k] = term(min(first + k, end - 1));                         \
      }                                                                   \
      [[unroll]] for (int k = 0; k < IN_FLIGHT; ++k) {                    \
        if (first + k < end) total = combine(total, terms[k]);            \
      }                                                                   \
    }                                                                     \
    return total;                                                         \
  }
DECLARE_FOLD(fold_values, ranked_value)
DECLARE_FOLD(fold_chunks, chunk_value)

// By exponential search, since most runs are short.
Index end_of_run(Index first, Index place) {
  Index reach = 1;
  while (first + reach < args.count && place_at(first + reach) == place) reach *= 2;
  Index known = first + reach / 2 + 1;
  BISECT(more, min(first + reach, args.count) - known, place_at(known + middle) == place)
  return known + more;
}

Value fold_run(Value total, Index first, Index end) {
  Index first_chunk = ((first - 1) >> args.chunk_shift) + 1, end_chunk = end >> args.chunk_shift;
  if (first_chunk < end_chunk) {
    total = fold_values(total, first, first_chunk << args.chunk_shift);
    total = fold_chunks(total, first_chunk, end_chunk);
    first = end_chunk << args.chunk_shift;
  }
  return fold_values(total, first, end);
}

void main() {
  Index task = thread_index(), in_table = 0;
  [[unroll]] for (int d = RANK - 1; d >= 0; --d) {
    Index coordinate = peel(task, args.slice_shape[d]) * (d == RANK - 1 ? LANES : 1);
    in_values += coordinate * values_stride(d);
#ifdef HAS_table
    in_table += coordinate * table_stride(d);
#endif
  }
  if (task >= args.tasks) return;
  in_slice = (thread_index() - task * (chunks_size(1) / LANES)) * LANES;

#ifdef HAS_table
  Index first = task * args.stretch, stop = min(first + args.stretch, args.count);
  // Bad indices come first, as -1.
  Index earlier = first > 0 ? place_at(first - 1) : -1;
  if (place_at(stop - 1) == earlier) return;
  while (place_at(first) == earlier) ++first;
  while (first < stop) {
    Index place = place_at(first);
    Value total = LOAD(table, in_table + place * args.unit);
    Index end = end_of_run(first, place);
    total = fold_run(total, first, end);
    STORE(table, in_table + place * args.unit, total);
    first = end;
  }
#else
  Index first = task << args.chunk_shift, end = (task + 1) << args.chunk_shift;
  if (place_at(first) != place_at(end - 1)) return;
  Value total = fold_values(ranked_value(first), first + 1, end);
  STORE(chunks, offset_chunks(task, in_slice), total);
#endif
}
