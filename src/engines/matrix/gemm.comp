// A workgroup computes a tile of a GEMM, over one chunk of k. Shared memory holds STAGES tiles
// of each operand; with none, each thread loads all that it multiplies.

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
#define WHOLE A_WHOLE
#include "engines/matrix/fetch.glsl"

#define OWN(name) b_##name
#define ROWS args.columns
#define TILE_ROWS TILE_N
#define ALONG_K B_ALONG_K
#define VECTOR B_VECTOR
#define WHOLE B_WHOLE
#include "engines/matrix/fetch.glsl"

void fetch_tiles(Index k, Index end_k) {
  a_fetch(k, end_k);
  b_fetch(k, end_k);
}

void publish_tiles(int stage) {
  a_publish(stage);
  b_publish(stage);
}

void meet() {
  if (STAGES > 0) barrier();
}

// The values of FETCH_POINT. Loads from readonly memory may stay in flight across a barrier, and
// then start a whole tile earlier.
const int BEFORE_MULTIPLYING = 1, BEFORE_BARRIER = 2, AFTER_BARRIER = 3;

void hand_over(int stage, Index next_k, Index end_k, const bool multiplies) {
  publish_tiles(stage);
  if (FETCH_POINT == BEFORE_BARRIER) fetch_tiles(next_k, end_k);
  if (multiplies) multiply_while_tiles_change();
  meet();
  if (FETCH_POINT == AFTER_BARRIER) fetch_tiles(next_k, end_k);
}

// Later tiles arrive while these are multiplied. A second stage saves a barrier.
void sum_tile(Index first_k, Index end_k) {
  fetch_tiles(first_k, end_k);
  clear_sums();
  int stage = 0;
  hand_over(stage, first_k + TILE_K, end_k, false);
  begin_tiles(stage);
  [[dont_unroll]] for (Index k = first_k; k < end_k; k += TILE_K) {
    if (FETCH_POINT == BEFORE_MULTIPLYING) fetch_tiles(k + TILE_K, end_k);
    multiply_tiles(stage);
    if (STAGES == 2) stage = 1 - stage;
    else meet();
    hand_over(stage, k + 2 * TILE_K, end_k, true);
    advance_tiles(stage);
  }
}

void main() {
  Tile tile = own_tile();
#ifdef GROUPED_ROWS
  if (first_stored_row >= end_stored_row) return;  // all threads alike, so no barrier is missed
#endif
  // An operand that is read without checks has its last tile moved back inside.
  if (A_WHOLE != 0) {
    first_stored_row = tile.first_row;
    tile.first_row = min(tile.first_row, args.rows - TILE_M);
  }
  if (B_WHOLE != 0) {
    first_stored_column = tile.first_column;
    tile.first_column = min(tile.first_column, args.columns - TILE_N);
  }
  a_start(tile.batch, tile.first_row);
  b_start(tile.batch, tile.first_column);
  sum_tile(tile.first_k, tile.end_k);
  emit_sums(tile.slice, tile.first_row, tile.first_column);
}
