// For kernels that Compaction::run() launches. Each thread takes ITEMS elements of a tile.

#include "engines/scan/flags.glsl"

// The flags of ITEMS neighbours, and above them how many the tile selects before those.
shared uint numbered_flags[WORKGROUP_SIZE];
Index selected_before_tile;

// All threads start with this. False if the workgroup has no tile.
bool number_tile() {
  Index tile = workgroup_index();
  if (tile >= ends_size(0)) return false;
  selected_before_tile = tile > 0 ? Index(load_ends_at(tile - 1)) : 0;
  uint flags = own_flags();
  numbered_flags[local_thread()] = uint(sum_before(bitCount(flags))) << ITEMS | flags;
  barrier();
  return true;
}

// Whether the mask selects an item, its element, which may lie outside if not, and how many
// are selected before it.
bool is_selected(int item, out Index element, out Index number) {
  uint place = item * WORKGROUP_SIZE + local_thread();
  uint entry = numbered_flags[place / ITEMS], own = 1u << place % ITEMS;
  element = tile_start() + Index(place);
  number = selected_before_tile + Index(entry >> ITEMS) + bitCount(entry & (own - 1));
  return (entry & own) != 0;
}
