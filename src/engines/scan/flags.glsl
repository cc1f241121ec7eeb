// A workgroup's tile of a Compaction's mask. Tiles are aligned in memory, so the first may start
// before the mask does.

#include "engines/scan/workgroup.glsl"

Index tile_start() { return workgroup_index() * (WORKGROUP_SIZE * ITEMS) - args.misalignment; }

// A bit for each of this thread's ITEMS neighbours.
uint own_flags() {
  Index first = tile_start() + local_thread() * ITEMS;
  if (first >= args.elements) return 0;
  uvec4 bytes = load_constant_bits(args.mask, first, 1);
  uvec4 nonzero = (((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) >> 7 & 0x01010101u;
  // The product brings a word's four bits together at its top.
  uvec4 nibbles = (nonzero * 0x10204080u) >> 28;
  uint flags = nibbles.x | nibbles.y << 4 | nibbles.z << 8 | nibbles.w << 12;
  int skipped = int(max(-first, Index(0))), end = int(min(args.elements - first, Index(ITEMS)));
  return flags & (1u << end) - (1u << skipped);
}
