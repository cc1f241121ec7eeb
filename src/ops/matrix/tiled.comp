// A workgroup computes one tile of the product, over one chunk of k.

// Unsigned, so that the compiler knows that dividing it is a shift.
#define THREAD_DIV(n) int(gl_LocalInvocationID.x / uint(n))
#define THREAD_MOD(n) int(gl_LocalInvocationID.x % uint(n))

#include "ops/matrix/epilogue.glsl"
#include "ops/matrix/loaders.glsl"
#include "ops/matrix/tile.glsl"
#ifdef SIDE
#include "ops/matrix/cooperative.glsl"
#else
#include "ops/matrix/fma.glsl"
#endif

#define OWN(name) a_##name
#define ROWS args.rows
#define TILE_ROWS TILE_M
#define ALONG_K A_ALONG_K
#define VECTOR A_VECTOR
#include "ops/matrix/fetch.glsl"

#define OWN(name) b_##name
#define ROWS args.columns
#define TILE_ROWS TILE_N
#define ALONG_K B_ALONG_K
#define VECTOR B_VECTOR
#include "ops/matrix/fetch.glsl"

void fetch_tiles(Index k, Index end_k) {
  a_fetch(k, end_k);
  b_fetch(k, end_k);
}

void publish_tiles() {
  a_publish();
  b_publish();
}

void main() {
  Tile tile = own_tile();
  a_start(tile.batch, tile.first_row);
  b_start(tile.batch, tile.first_column);
  fetch_tiles(tile.first_k, tile.end_k);
  clear_sums();
  publish_tiles();
  // A turn both loads and publishes its packets: carried into the next, they would be copied.
  [[dont_unroll]] for (Index k = tile.first_k; k < tile.end_k; k += TILE_K) {
    barrier();
    // The next tiles arrive while these are multiplied.
    fetch_tiles(k + TILE_K, tile.end_k);
    multiply_tiles();
    barrier();
    publish_tiles();
    multiply_while_tiles_change();
  }
  emit_sums(tile.slice, tile.first_row, tile.first_column);
}
