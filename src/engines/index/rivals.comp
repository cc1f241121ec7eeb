// Each thread looks through the indices of its few rivals. The first of those that are bound for
// one place combines them all, in order.

#include "engines/index/combine.glsl"
#include "engines/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  Index position = checked_position();
  if (position < 0) return;
  DECLARE_OFFSET(rank, args.rank_strides)
  DECLARE_OFFSET(in_chosen, args.chosen_strides)
  DECLARE_OFFSET(in_values, args.values_strides)
  DECLARE_PLACE(place, args.table_strides, position)
  T total = load_table_at(place);
  for (Index ahead = -rank; ahead < args.rivals - rank; ++ahead) {
    Index other = position_of(int64_t(load_chosen_at(in_chosen + ahead * args.rival_steps[0])));
    // All positions of an expanded axis are one place.
    if (other < 0 || (other != position && table_stride(ELEMENT_RANK) != 0)) continue;
    if (ahead < 0) return;
    total = combine(total, value_at(in_values + ahead * args.rival_steps[1]));
  }
  store_table_at(place, total);
}
