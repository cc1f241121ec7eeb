// What the kernels of flash attention share. A workgroup holds ROWS queries, or keys if HOLDS_KEYS.
// The other sequence streams past them in tiles of TILE, so scores never reach memory.
//
// Operands come in pairs: query and key are pair SCORES, the output's gradient and value are pair
// VALUES. Both are padded with zeros to HEAD features. An inner loop supplies:
//   hold(pair, rows)                 names the held operand
//   fetch_tiles(scores, values)      starts to load the next streamed operands
//   publish_tiles()                  makes them current; a barrier must precede and follow it
//   multiply(pair)                   held x streamed^T
//   accumulate(sum, weights, pair)   sum += weights x streamed
//   clear_sums(), rescale(sum, factors), emit(sum, target, factors)
//   meet()                           a barrier for the threads that share rows
// All threads must reach each of these.

#include "glsl/math.glsl"

const int SCORES = 0;
const int VALUES = 1;

// One head of a tensor, from some row on.
struct Rows {
  uint64_t address;
  Index offset;
  Index stride;
  Index count;
  Index width;
};

#define ROWS_OF(tensor, batch, head, first, end, width)                                  \
  Rows(args.tensor, offset_##tensor(batch, head, first, 0), tensor##_stride(2), (end) - (first), \
       width)

bool contains(Rows rows, Index row, Index column) {
  return row < rows.count && column < rows.width;
}

Index offset_in(Rows rows, Index row, Index column) {
  return rows.offset + row * rows.stride + column;
}

vec4 load_four(Rows rows, Index row, Index column) {
  vec4 four = vec4(0);
  if (contains(rows, row, column)) four = load4_T(rows.address, offset_in(rows, row, column));
  return four;
}

void store_four(Rows rows, Index row, Index column, vec4 four) {
  if (contains(rows, row, column)) store4_T(rows.address, offset_in(rows, row, column), four);
}

// LANES neighbouring threads share OWN_ROWS rows. Of each, a thread has OWN_FOURS runs of 4 scores.
#define LANES (WORKGROUP_SIZE * OWN_ROWS / ROWS)
#define OWN_FOURS (TILE / 4 / LANES)
#define Scores vec4[OWN_ROWS][OWN_FOURS]
#define PerRow float[OWN_ROWS]
#if UNROLL
#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < (count); ++i)
#else
#define UNROLLED(i, count) [[dont_unroll]] for (int i = 0; i < (count); ++i)
#endif
#define EACH_FOUR(i, f) UNROLLED(i, OWN_ROWS) UNROLLED(f, OWN_FOURS)
// Unsigned, so that the compiler knows that dividing it is a shift.
#define THREAD_DIV(n) int(THREAD / uint(n))
#define THREAD_MOD(n) int(THREAD % uint(n))
#define own_row(i) (THREAD_DIV(LANES) * OWN_ROWS + (i))
#define own_lane() THREAD_MOD(LANES)

#ifdef MMA_SIZE
#include "ops/flash/cooperative.glsl"
#else
#include "ops/flash/fma.glsl"
#endif

// Gives each thread the largest value, or the sum, of the lanes of its rows.
shared float lane_values[OWN_ROWS * WORKGROUP_SIZE];

void combine_lanes(inout PerRow values, const bool largest) {
  meet();
  UNROLLED(i, OWN_ROWS) lane_values[i * WORKGROUP_SIZE + THREAD] = values[i];
  meet();
  UNROLLED(i, OWN_ROWS) {
    int first = i * WORKGROUP_SIZE + THREAD_DIV(LANES) * LANES;
    values[i] = lane_values[first];
    UNROLLED(lane, LANES - 1) {
      float other = lane_values[first + lane + 1];
      values[i] = largest ? max(values[i], other) : values[i] + other;
    }
  }
}

// Heads are taken in bands, so that those in flight stay in the cache. Within a band, the rows that
// a causal mask leaves the most work start first.
const Index BAND = 16;

bool find_rows(Index heads, Index rows, out Index batch, out Index head, out Index first_row) {
  Index tiles = (rows + ROWS - 1) / ROWS;
  Index all_heads = args.batches * heads;
  if (workgroup_index() >= all_heads * tiles) return false;
  Index band_start = workgroup_index() / (BAND * tiles) * BAND;
  Index band_size = min(BAND, all_heads - band_start);
  Index in_band = workgroup_index() - band_start * tiles;
  Index tile = in_band / band_size;
  Index flat_head = band_start + in_band - tile * band_size;
  batch = flat_head / heads;
  head = flat_head - batch * heads;
  first_row = (HOLDS_KEYS != 0 ? tile : tiles - 1 - tile) * ROWS;
  return true;
}

#if !HOLDS_KEYS
Index visible_keys(Index first_query) {
  return min(args.keys, first_query + ROWS + args.lookahead);
}

void fetch_keys(Index batch, Index key_head, Index first, Index end) {
  fetch_tiles(ROWS_OF(key, batch, key_head, first, end, args.key_width),
              ROWS_OF(value, batch, key_head, first, end, args.value_width));
}

// Makes the tile at `first` current. The next one arrives while it is multiplied.
void advance_keys(Index batch, Index key_head, Index first, Index end) {
  barrier();
  publish_tiles();
  barrier();
  fetch_keys(batch, key_head, first + TILE, end);
}
#endif

// Where a tile of scores starts. The head is the query's.
struct Corner {
  Index batch;
  Index head;
  Index row;
  Index column;
};

#ifdef HAS_mask
// Places past the end repeat the last ones.
vec4 mask_four(Corner corner, Index row, Index column) {
  vec4 four;
#if HOLDS_KEYS
  UNROLLED(e, 4) {
    four[e] = load_mask(corner.batch, corner.head, min(column + e, args.queries - 1),
                        min(row, args.keys - 1));
  }
#else
  Index start = offset_mask(corner.batch, corner.head, min(row, args.queries - 1), 0);
#if MASK_VECTOR
  four = load4_mask_at(start + min(column, args.keys - 4));
#else
  UNROLLED(e, 4) four[e] = load_mask_at(start + min(column + e, args.keys - 1) * mask_stride(3));
#endif
#endif
  return four;
}
#endif

// Scaled and masked. A query sees keys up to `lookahead` places after its own.
Scores score_tile(Corner corner) {
  Scores scores = multiply(SCORES);
  EACH_FOUR(i, f) {
    scores[i][f] *= args.scale;
#ifdef HAS_mask
    scores[i][f] += mask_four(corner, corner.row + own_row(i), corner.column + own_column(f));
#endif
  }
  Index columns = (HOLDS_KEYS != 0 ? args.queries : args.keys) - corner.column;
  Index diagonal =
      corner.row - corner.column + (HOLDS_KEYS != 0 ? -args.lookahead : args.lookahead);
  if (columns < TILE || (HOLDS_KEYS != 0 ? diagonal + ROWS > 1 : diagonal + 1 < TILE)) {
    EACH_FOUR(i, f) UNROLLED(e, 4) {
      Index column = own_column(f) + e;
      Index edge = diagonal + own_row(i);
      bool hidden = column >= columns || (HOLDS_KEYS != 0 ? column < edge : column > edge);
      scores[i][f][e] = hidden ? T_LOWEST : scores[i][f][e];
    }
  }
  return scores;
}

// Scores less their maximum are never positive, so this needs fewer guards than math_exp.
float decay(float x) { return x < -104 ? 0 : exp(x); }
vec4 decay(vec4 x) { return vec4(decay(x.x), decay(x.y), decay(x.z), decay(x.w)); }

#ifdef HAS_philox_seed
#include "ops/flash/dropout.glsl"

vec4 dropout_four(Corner corner, int i, int f) {
  Index head = corner.batch * args.heads + corner.head;
  Index row = corner.row + own_row(i);
  Index column = corner.column + own_column(f);
#if HOLDS_KEYS
  uvec2 draws = uvec2(draw_block(head, column, row)[int(row & 3)],
                      draw_block(head, column + 2, row)[int(row & 3)]);
  return dropout_factors(draws.xxyy, ivec4(0, 1, 0, 1));
#else
  return dropout_factors(draw_block(head, row, column), ivec4(row & 1));
#endif
}
#else
#define dropout_four(corner, i, f) vec4(1)
#endif
