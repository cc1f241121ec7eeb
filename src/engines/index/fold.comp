// `order` sorts the places that values go to. The thread at the start of each run of equal places
// combines its values one after another. So that no thread runs for long, a launch without the
// table first combines each chunk of the order that has a single place.

#include "engines/index/combine.glsl"
#include "engines/sort/bisect.glsl"

Index in_values = 0;

Index place_at(Index rank) { return Index(load_places_at(Index(load_order_at(rank)))); }

T ranked_value(Index rank) {
  Index element = Index(load_order_at(rank)), offset = in_values;
  [[unroll]] for (int d = RANK - 1; d >= 0; --d) {
    offset += peel(element, args.places_shape[d]) * values_stride(d);
  }
  return value_at(offset);
}

// No load decides whether the loop goes on, so several can be in flight.
T fold(T total, Index first, Index end) {
  for (Index rank = first; rank < end; ++rank) total = combine(total, ranked_value(rank));
  return total;
}

// By exponential search, since most runs are short.
Index end_of_run(Index first, Index place) {
  Index reach = 1;
  while (first + reach < args.count && place_at(first + reach) == place) reach *= 2;
  Index known = first + reach / 2 + 1;
  BISECT(more, min(first + reach, args.count) - known, place_at(known + middle) == place)
  return known + more;
}

void main() {
  Index task = thread_index(), in_table = 0;
  [[unroll]] for (int d = RANK - 1; d >= 0; --d) {
    Index coordinate = peel(task, args.slice_shape[d]);
    in_values += coordinate * values_stride(d);
#ifdef HAS_table
    in_table += coordinate * table_stride(d);
#endif
  }
  if (task >= args.tasks) return;
  Index in_slice = thread_index() - task * chunks_size(1);
  Index chunk = Index(1) << args.chunk_shift;

#ifdef HAS_table
  Index place = place_at(task);
  if (place < 0 || (task > 0 && place_at(task - 1) == place)) return;
  Index end = end_of_run(task, place);
  Index rank = min((task + chunk - 1) & -chunk, end);
  T total = fold(load_table_at(in_table + place), task, rank);
  for (; rank + chunk <= end; rank += chunk) {
    total = combine(total, load_chunks(rank >> args.chunk_shift, in_slice));
  }
  store_table_at(in_table + place, fold(total, rank, end));
#else
  Index first = task * chunk;
  if (place_at(first) != place_at(first + chunk - 1)) return;
  store_chunks(task, in_slice, fold(ranked_value(first), first + 1, first + chunk));
#endif
}
