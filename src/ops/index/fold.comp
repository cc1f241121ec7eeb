// `order` sorts the places that values go to. The thread at the start of each run of equal places
// combines its values one after another.

#include "ops/index/combine.glsl"

Index place_of(Index element) { return Index(load_places_at(element)); }

void main() {
  Index first = thread_index(), in_table = 0, in_values = 0;
  [[unroll]] for (int d = RANK - 1; d >= 0; --d) {
    Index coordinate = peel(first, args.slice_shape[d]);
    in_table += coordinate * table_stride(d);
    in_values += coordinate * values_stride(d);
  }
  if (first >= args.count) return;
  Index place = place_of(Index(load_order_at(first)));
  if (place < 0 || (first > 0 && place_of(Index(load_order_at(first - 1))) == place)) return;

  T total = load_table_at(in_table + place);
  for (Index i = first; i < args.count; ++i) {
    Index element = Index(load_order_at(i)), offset = in_values;
    if (place_of(element) != place) break;
    [[unroll]] for (int d = RANK - 1; d >= 0; --d) {
      offset += peel(element, args.places_shape[d]) * values_stride(d);
    }
    total = combine(total, value_at(offset));
  }
  store_table_at(in_table + place, total);
}
