// Walks through the tiles that the held rows may see. A kernel supplies these:
void fetch_tiles(Corner corner);
void publish_tiles();
// Only a tile at an `edge` needs masking.
void add_tile(Corner corner, const bool edge);

// A STAGGERED kernel fetches the next tile itself, and has a barrier between its two products. Then,
// and with two stages, tiles go where nobody still reads.
#ifdef STAGGERED
const bool READS_OTHER_TILES = true;
#else
const bool READS_OTHER_TILES = STAGES == 2;
#endif

void change_tiles() {
  if (STAGES == 2) stage ^= 1;
  if (!READS_OTHER_TILES) barrier();
  publish_tiles();
  barrier();
}

// The walks are macros, since each further function around a tile's code counts. With two more than
// these have, the kernels took three times as long under NVIDIA's driver 580.
#ifdef STAGGERED
#define TAKE_TILE(corner, edge) add_tile(corner, edge); change_tiles()
#else
#define TAKE_TILE(corner, edge) fetch_tiles(walk.next); add_tile(corner, edge); change_tiles()
#endif
// The rows that are held may have passed through the tiles' memory.
#define PUBLISH_FIRST_TILES()       \
  if (READS_OTHER_TILES) barrier(); \
  change_tiles()

// Each has start_walk(), FINISH_WALK(), and `walk.next`.
#ifdef HAS_blocks
#include "ops/flash/block_walk.glsl"
#else
#include "ops/flash/span_walk.glsl"
#endif
