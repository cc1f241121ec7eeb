// What both launches of a radix sort's pass share; see radix.cpp.

#include "engines/scan/workgroup.glsl"
#include "engines/sort/keys.glsl"

#define RADIX (1 << DIGIT_BITS)
#define TILE (WORKGROUP_SIZE * ITEMS)

// A row's counts are a tree, stored level by level. Its leaves are the tiles, and each other node
// sums FAN below it. So a few loads tell what lies before any tile.
#define FAN (1 << FAN_BITS)

Index row, tile, tile_start;

// False if the workgroup has no tile, or if the keys have turned out not to reach this pass.
bool find_tile() {
  row = workgroup_index();
  tile = peel(row, args.tiles[0]);
  tile_start = tile * TILE;
  return row < args.rows && args.shift < key_bits();
}

int digit_of(uint word) { return int(word >> (args.shift & 31)) & (RADIX - 1); }

// A node, by its level's first node and width, and its place there.
struct Node {
  Index level, width, place;
};

Node own_leaf() { return Node(0, args.tiles[0].value, tile); }
Node parent_of(Node node) {
  return Node(node.level + node.width, (node.width + FAN - 1) >> FAN_BITS, node.place >> FAN_BITS);
}
Index counter_of(Node node, int digit) { return offset_counts(row, node.level + node.place, digit); }
