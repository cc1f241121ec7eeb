// Fetches each chosen element. Without the table it gives the element's offset instead, or -1.

#include "engines/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  Index position = checked_position();
  DECLARE_OFFSET(in_values, args.values_strides)
  DECLARE_PLACE(place, args.table_strides, position)
#ifdef HAS_table
  if (position < 0) {
    store_values_at(in_values, 0);
  } else {
    store_values_at(in_values, load_table_at(place));
  }
#else
  store_values_at(in_values, position < 0 ? Index(-1) : place);
#endif
}
