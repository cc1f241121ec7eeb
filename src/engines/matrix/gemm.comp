// A workgroup computes one tile of a GEMM, over one chunk of k. Shared memory holds STAGES tiles
// of each operand; with none, each thread loads all that it multiplies.

// Unsigned, so that the compiler knows that dividing it is a shift.
#define THREAD_DIV(n) int(gl_LocalInvocationID.x / uint(n))
#define THREAD_MOD(n) int(gl_LocalInvocationID.x % uint(n))

// Registers hold so many tiles that are on their way.
#define SETS (TILES_AHEAD > 1 ? TILES_AHEAD : 1)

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
#define WHOLE A_WHOLE
#include "engines/matrix/fetch.glsl"

#define OWN(name) b_##name
#define ROWS args.columns
#define TILE_ROWS TILE_N
#define ALONG_K B_ALONG_K
#define VECTOR B_VECTOR
#define WHOLE B_WHOLE
#include "engines/matrix/fetch.glsl"

void fetch_tiles(const int set, Index k, Index end_k) {
  a_fetch(set, k, end_k);
  b_fetch(set, k, end_k);
}

void publish_tiles(const int set, int stage) {
  a_publish(set, stage);
  b_publish(set, stage);
}

void meet() {
  if (STAGES > 0) barrier();
}

void main() {
  Tile tile = own_tile();
#ifdef GROUPED_ROWS
  if (first_stored_row >= end_stored_row) return;  // all threads alike, so no barrier is missed
#endif
  first_stored_column = tile.first_column;
  // An operand that is read without checks has its last tile moved back inside.
  if (A_WHOLE != 0) {
    first_stored_row = tile.first_row;
    tile.first_row = min(tile.first_row, args.rows - TILE_M);
  }
  if (B_WHOLE != 0) tile.first_column = min(tile.first_column, args.columns - TILE_N);
  a_start(tile.batch, tile.first_row);
  b_start(tile.batch, tile.first_column);
  fetch_tiles(SETS - 1, tile.first_k, tile.end_k);
  if (TILES_AHEAD == 2) fetch_tiles(0, tile.first_k + TILE_K, tile.end_k);
  clear_sums();
  int stage = 0;
  publish_tiles(SETS - 1, stage);
  if (TILES_AHEAD > 0 && FETCH_PLACE == 1) fetch_tiles(SETS - 1, tile.first_k + TILES_AHEAD * TILE_K, tile.end_k);
  meet();
  if (TILES_AHEAD > 0 && FETCH_PLACE == 2) fetch_tiles(SETS - 1, tile.first_k + TILES_AHEAD * TILE_K, tile.end_k);
  begin_tiles(stage);
  // Later tiles arrive while these are multiplied. A second stage saves a barrier.
  [[dont_unroll]] for (Index k = tile.first_k; k < tile.end_k; k += SETS * TILE_K) {
    [[unroll]] for (int set = 0; set < SETS; ++set) {
      Index coming = k + (set + TILES_AHEAD + 1) * TILE_K;
      if (TILES_AHEAD == 0) fetch_tiles(set, coming, tile.end_k);
      multiply_tiles(stage);
      if (STAGES == 2) stage = 1 - (SETS == 2 ? set : stage);
      else meet();
      publish_tiles(set, stage);
      if (TILES_AHEAD > 0 && FETCH_PLACE == 1) fetch_tiles(set, coming, tile.end_k);
      multiply_while_tiles_change();
      meet();
      if (TILES_AHEAD > 0 && FETCH_PLACE == 2) fetch_tiles(set, coming, tile.end_k);
      advance_tiles(stage);
    }
  }
  emit_sums(tile.slice, tile.first_row, tile.first_column);
}
