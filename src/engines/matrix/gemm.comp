// A workgroup computes one tile of a GEMM, over one chunk of k.

// Unsigned, so that the compiler knows that dividing it is a shift.
#define THREAD_DIV(n) int(gl_LocalInvocationID.x / uint(n))
#define THREAD_MOD(n) int(gl_LocalInvocationID.x % uint(n))

#include "engines/matrix/epilogue.glsl"
#include "engines/matrix/loaders.glsl"
#include "engines/matrix/tile.glsl"
#ifdef MMA_SIZE
#include "engines/matrix/cooperative.glsl"
#else
#include "engines/matrix/fma.glsl"
#endif

#define OWN(name) a_##name
#define ROWS args.rows
#define TILE_ROWS TILE_M
#define ALONG_K A_ALONG_K
#define VECTOR A_VECTOR
#include "engines/matrix/fetch.glsl"

#define OWN(name) b_##name
#define ROWS args.columns
#define TILE_ROWS TILE_N
#define ALONG_K B_ALONG_K
#define VECTOR B_VECTOR
#include "engines/matrix/fetch.glsl"

void fetch_tiles(Index k, Index end_k) {
  a_fetch(k, end_k);
  b_fetch(k, end_k);
}

void publish_tiles() {
  a_publish();
  b_publish();
}

// Loads from readonly memory may stay in flight across a barrier, so they can start a tile earlier.
#if defined(MMA_SIZE) && !BF16X3 && A_VECTOR && B_VECTOR
const bool FETCH_EARLY = true;
#else
const bool FETCH_EARLY = false;
#endif

void main() {
  Tile tile = own_tile();
#ifdef GROUPED_ROWS
  if (first_stored_row >= end_stored_row) return;  // all threads alike, so no barrier is missed
#endif
  a_start(tile.batch, tile.first_row);
  b_start(tile.batch, tile.first_column);
  fetch_tiles(tile.first_k, tile.end_k);
  clear_sums();
  publish_tiles();
  if (FETCH_EARLY) fetch_tiles(tile.first_k + TILE_K, tile.end_k);
  // The next tiles arrive while these are multiplied.
  [[dont_unroll]] for (Index k = tile.first_k; k < tile.end_k; k += TILE_K) {
    barrier();
    if (!FETCH_EARLY) fetch_tiles(k + TILE_K, tile.end_k);
    multiply_tiles();
    barrier();
    publish_tiles();
    if (FETCH_EARLY) fetch_tiles(k + 2 * TILE_K, tile.end_k);
    multiply_while_tiles_change();
  }
  emit_sums(tile.slice, tile.first_row, tile.first_column);
}
