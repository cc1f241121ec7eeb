// Narrows a tile to its group, which runs from bound(g) to before bound(g + 1). One more group
// holds what follows the last. Bounds may be out of order, but never outside the axis.

#include "engines/sort/bisect.glsl"

Index bound(Index group) { return Index(load_bounds_at(group)); }

#ifdef GROUPED_ROWS
// Tiles keep their places, so that loads stay aligned, and each group within a tile computes all of
// it. Moving group g down by g rows of tiles leaves room for that.
Tile within_group(Tile tile) {
  Index moved = tile.first_row / TILE_M;
  BISECT(group, args.groups, bound(middle + 1) / TILE_M + middle + 1 <= moved)
  tile.batch = min(group, args.groups - 1);
  tile.first_row = (moved - group) * TILE_M;
  if (group == args.groups) tile.end_k = tile.first_k;
  first_stored_row = max(bound(group), tile.first_row);
  end_stored_row = bound(group + 1);
  return tile;
}
#else
Tile within_group(Tile tile) {
  Index start = bound(tile.batch), end = bound(tile.batch + 1);
  Index chunk_depth = (max(end - start, Index(0)) + args.chunks - 1) / args.chunks;
  tile.first_k = start + tile.slice / args.batches * chunk_depth;
  tile.end_k = min(tile.first_k + chunk_depth, end);
  return tile;
}
#endif
