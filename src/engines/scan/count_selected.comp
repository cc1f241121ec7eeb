// How many elements each tile of a mask selects.

#include "engines/scan/flags.glsl"

void main() {
  if (workgroup_index() >= ends_size(0)) return;
  int count = sum_of_all(bitCount(own_flags()));
  if (local_thread() == 0) store_ends_at(workgroup_index(), count);
}
