// Which tile of the product, and which chunk of k, a workgroup takes.

struct Tile {
  Index slice;  // of the result, which counts chunks as well as batches
  Index batch;
  Index first_row;
  Index first_column;
  Index first_k;
  Index end_k;
};

#ifdef HAS_groups
#include "engines/matrix/groups.glsl"
#else
#define within_group(tile) tile
#endif

// Tiles are taken column by column in bands of rows, so that those in flight share the cache.
const Index BAND = 8;

Tile own_tile() {
  Index workgroup = workgroup_index();
  Index tiles_m = (args.rows + TILE_M - 1) / TILE_M;
#ifdef GROUPED_ROWS
  tiles_m += args.groups;
#endif
  Index tiles_n = (args.columns + TILE_N - 1) / TILE_N;
  Index slice = workgroup / (tiles_m * tiles_n);
  Index tile = workgroup - slice * tiles_m * tiles_n;
  Index chunk = slice / args.batches;
  Index band_start = tile / (BAND * tiles_n) * BAND;
  Index band_height = min(BAND, tiles_m - band_start);
  Index in_band = tile - band_start * tiles_n;
  Index first_k = chunk * args.chunk_depth;
  return within_group(Tile(slice, slice - chunk * args.batches,
                           (band_start + in_band % band_height) * TILE_M,
                           in_band / band_height * TILE_N, first_k,
                           min(first_k + args.chunk_depth, args.depth)));
}
