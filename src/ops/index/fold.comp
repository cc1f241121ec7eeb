// `order` sorts the places that values go to. The thread at the start of each run of equal places
// combines its values one after another. So that no thread runs for long, a launch without the
// table first combines each CHUNK of the order that has a single place.

#include "ops/index/combine.glsl"

Index in_values = 0;

Index place_at(Index rank) { return Index(load_places_at(Index(load_order_at(rank)))); }

T ranked_value(Index rank) {
  Index element = Index(load_order_at(rank)), offset = in_values;
  [[unroll]] for (int d = RANK - 1; d >= 0; --d) {
    offset += peel(element, args.places_shape[d]) * values_stride(d);
  }
  return value_at(offset);
}

bool has_one_place(Index chunk) {
  Index first = chunk * CHUNK;
  return first + CHUNK <= args.count && place_at(first) == place_at(first + CHUNK - 1);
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

#ifdef HAS_table
  Index place = place_at(task);
  if (place < 0 || (task > 0 && place_at(task - 1) == place)) return;
  T total = load_table_at(in_table + place);
  for (Index rank = task; rank < args.count && place_at(rank) == place;) {
    bool whole = (rank & (CHUNK - 1)) == 0 && has_one_place(rank / CHUNK);
    total = combine(total, whole ? load_chunks(rank / CHUNK, in_slice) : ranked_value(rank));
    rank += whole ? CHUNK : 1;
  }
  store_table_at(in_table + place, total);
#else
  if (!has_one_place(task)) return;
  T total = ranked_value(task * CHUNK);
  for (int i = 1; i < CHUNK; ++i) total = combine(total, ranked_value(task * CHUNK + i));
  store_chunks(task, in_slice, total);
#endif
}
