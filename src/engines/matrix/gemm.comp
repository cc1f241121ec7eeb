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

// Sets the first loads of a tile going.
void start_tile(Tile tile) {
  a_start(tile.batch, first_loaded_row(tile));
  b_start(tile.batch, first_loaded_column(tile));
  fetch_tiles(tile.first_k, tile.end_k);
}

// The values of FETCH_POINT. Loads from readonly memory may stay in flight across a barrier, and
// then start a whole tile earlier.
const int BEFORE_MULTIPLYING = 0, BEFORE_BARRIER = 1, AFTER_BARRIER = 2;

void hand_over(int stage, Index next_k, Index end_k, const bool multiplies) {
  publish_tiles(stage);
  if (FETCH_POINT == BEFORE_BARRIER) fetch_tiles(next_k, end_k);
  if (multiplies) multiply_while_tiles_change();
  meet();
  if (FETCH_POINT == AFTER_BARRIER) fetch_tiles(next_k, end_k);
}

// Later tiles arrive while these are multiplied. A second stage saves a barrier.
void sum_tile(Index first_k, Index end_k) {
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

void emit_tile(Tile tile) {
  emitted = tile;
  first_stored_row = max(first_stored_row, tile.first_row);
  first_stored_column = tile.first_column;
  emit_sums(tile.slice, first_loaded_row(tile), first_loaded_column(tile));
}

void main() {
  Index index = workgroup_index();
  Tile tile = tile_at(index);
#ifdef GROUPED_ROWS
  if (first_stored_row >= end_stored_row) return;  // all threads alike, so no barrier is missed
#endif
  start_tile(tile);
#ifdef HAS_workgroups
  // The workgroup goes on to further tiles, and each one's first loads overlap the stores before.
  [[dont_unroll]] for (; index < args.tiles; index += args.workgroups) {
    sum_tile(tile.first_k, tile.end_k);
    Tile next = tile_at(min(index + args.workgroups, args.tiles - 1));
    start_tile(next);
    first_stored_row = 0;
    emit_tile(tile);
    meet();
    tile = next;
  }
#else
  sum_tile(tile.first_k, tile.end_k);
  emit_tile(tile);
#endif
}
