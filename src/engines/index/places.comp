// The offset in the table that each index chooses, or -1.

#include "engines/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  Index position = checked_position();
  DECLARE_PLACE(place, args.table_strides, position)
  store_places_at(thread_index(), position < 0 ? Index(-1) : place);
}
