// What the tiled kernels of flash attention share. A workgroup holds ROWS queries, or keys if
// HOLDS_KEYS. The other sequence streams past them in tiles of TILE, so scores never reach memory.
//
// Operands come in pairs: query and key are pair SCORES, the output's gradient and value are pair
// VALUES. They are padded with zeros to KEY_HEAD and VALUE_HEAD features. A workgroup sums only
// KEY_SUM and VALUE_SUM of these, so a wide head takes several, each with its own slice.
// An inner loop supplies:
//   hold(pair, rows)              names the held operand
//   fetch(pair, rows)             starts to load the next streamed operand
//   publish(pair)                 makes it current, once a barrier has passed
//   multiply(pair)                held x streamed^T
//   accumulate(pair, weights)     the pair's sums += weights x streamed
//   clear_sums(), rescale(pair, factors), emit(pair, target, factors)
//   combine_lanes(values, largest)  gives the lanes of a row their largest value, or their sum
//   may_hold_for_any(condition)   a vote of the threads that must rescale() together
// All threads must reach each of these, but for rescale() and combine_lanes() after a vote.

#include "ops/flash/softmax.glsl"

const int SCORES = 0;
const int VALUES = 1;
#define head_width(pair) ((pair) == SCORES ? KEY_HEAD : VALUE_HEAD)
#define sum_width(pair) ((pair) == SCORES ? KEY_SUM : VALUE_SUM)
#define larger(a, b) ((a) > (b) ? (a) : (b))
#define WIDEST_SUM larger(KEY_SUM, VALUE_SUM)

// The workgroup's share of the launch. The head is that of the held rows.
struct Task {
  Index batch;
  Index head;
  Index first_row;
  int slice;
  Index chunk;
  // Of its sequence: the lengths, and where it starts in a jagged batch.
  Index queries, keys;
  Index query_start, key_start;
  // The same among queries of which each sequence has a multiple of 4.
  Index padded_start;
} task;

#define ALL_ROWS (HOLDS_KEYS != 0 ? task.keys : task.queries)
#define ALL_COLUMNS (HOLDS_KEYS != 0 ? task.queries : task.keys)

#ifdef HAS_sequences
#define SPARE_TILES args.sequences
#include "ops/flash/sequences.glsl"
#else
#define SPARE_TILES 0
#endif

// Which of the STAGES copies of the tiles is current.
int stage = 0;

// Where the sums' features start in the streamed operand.
#define sum_start(pair) (head_width(pair) > sum_width(pair) ? task.slice * sum_width(pair) : 0)

// One head of a tensor, from some row on.
struct Rows {
  uint64_t address;
  Index offset;
  Index stride;
  Index count;
  Index width;
};

// `side` is query or key.
#define ROWS_OF(tensor, side, head, first, end, width)                                  \
  Rows(args.tensor, offset_##tensor(task.batch, head, task.side##_start + (first), 0),  \
       tensor##_stride(2), (end) - (first), width)

Rows own_slice(Rows rows, const int pair) {
  rows.offset += task.slice * sum_width(pair);
  rows.width -= task.slice * sum_width(pair);
  return rows;
}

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

// Where the held rows' sums go. If the streamed sequence is split into chunks, that is float32
// `partials`, [batch, head, row, chunk, feature], from feature `start` on.
#ifdef HAS_partials
#define TARGET(tensor, side, start, width)                                                     \
  Rows(args.partials, offset_partials(task.batch, task.head, task.first_row, task.chunk, start), \
       partials_stride(2), ALL_ROWS - task.first_row, width)
#define store4_target store4_f32

void keep_own_chunk(inout Index first, inout Index end, Index unit) {
  Index units = (max(end - first, 0) + unit - 1) / unit;
  Index length = (units + args.chunks - 1) / args.chunks * unit;
  first += task.chunk * length;
  end = min(end, first + length);
}
#else
#define TARGET(tensor, side, start, width) \
  ROWS_OF(tensor, side, task.head, task.first_row, ALL_ROWS, width)
#define store4_target store4_T
#define keep_own_chunk(first, end, unit)
#endif

void store_four(Rows rows, Index row, Index column, vec4 four) {
  if (contains(rows, row, column)) store4_target(rows.address, offset_in(rows, row, column), four);
}

// LANES threads, LANE_STRIDE apart, share OWN_ROWS rows. Of each, a thread has OWN_FOURS runs of 4
// scores.
#define LANES (WORKGROUP_SIZE * OWN_ROWS / ROWS)
#define OWN_FOURS (TILE / 4 / LANES)
#define Scores vec4[OWN_ROWS][OWN_FOURS]
#define PerRow float[OWN_ROWS]
#if UNROLL
#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < (count); ++i)
#else
#define UNROLLED(i, count) [[dont_unroll]] for (int i = 0; i < (count); ++i)
#endif
// A count that is not a literal constant keeps a loop from unrolling, and its arrays in memory.
#define UP_TO(i, count, most) UNROLLED(i, most) if (i < (count))
#define EACH_FOUR(i, f) UNROLLED(i, OWN_ROWS) UNROLLED(f, OWN_FOURS)
// Unsigned, so that the compiler knows that dividing it is a shift.
#define THREAD_DIV(n) int(THREAD / uint(n))
#define THREAD_MOD(n) int(THREAD % uint(n))
#define own_row(i) \
  ((THREAD_DIV(LANES * LANE_STRIDE) * LANE_STRIDE + THREAD_MOD(LANE_STRIDE)) * OWN_ROWS + (i))
#define own_lane() int(THREAD / uint(LANE_STRIDE) % uint(LANES))
#define own_column(f) (((f) * LANES + own_lane()) * 4)

PerRow same_for_all_rows(float value) {
  PerRow values;
  UNROLLED(i, OWN_ROWS) values[i] = value;
  return values;
}

#ifdef MMA_SIZE
#include "ops/flash/cooperative.glsl"
#else
#include "ops/flash/fma.glsl"
#endif

// A weight for accumulate(), from a score less a shift. It is too large by 2^ROUNDING_EXPONENT.
vec4 weights_of(vec4 shifted, float scale) {
  return exp2(fma(shifted, vec4(scale * LOG2_E), vec4(ROUNDING_EXPONENT)));
}

// Heads are taken in bands, so that those in flight stay in the cache. Within a band, the rows that
// a causal mask leaves the most work start first.
const Index BAND = 16;

bool find_task(Index heads, Index rows) {
  Index index = workgroup_index() / SLICES;
  task.slice = int(workgroup_index() % SLICES);
#ifdef HAS_partials
  task.chunk = index % args.chunks;
  index /= args.chunks;
#endif
  Index tiles = (rows + ROWS - 1) / ROWS + SPARE_TILES;
  Index all_heads = args.batches * heads;
  if (index >= all_heads * tiles) return false;
  Index band_start = index / (BAND * tiles) * BAND;
  Index band_size = min(BAND, all_heads - band_start);
  Index in_band = index - band_start * tiles;
  Index tile = in_band / band_size;
  Index flat_head = band_start + in_band - tile * band_size;
  task.batch = flat_head / heads;
  task.head = flat_head - task.batch * heads;
  if (HOLDS_KEYS == 0) tile = tiles - 1 - tile;
#ifdef HAS_sequences
  return enter_sequence(tile);
#else
  task.first_row = tile * ROWS;
  task.queries = args.queries, task.keys = args.keys;
  task.query_start = task.key_start = task.padded_start = 0;
  return true;
#endif
}

#define logsumexp_at(query) \
  ((task.batch * args.heads + task.head) * args.queries + task.query_start + (query))

// The backward pass keeps two statistics of each query, as [batch, head, 2, query].
#define PADDED_QUERIES (((args.queries + 3) & ~3) + 4 * SPARE_TILES)
#define statistic_at(head, which, query) \
  (((task.batch * args.heads + (head)) * 2 + (which)) * PADDED_QUERIES + task.padded_start + (query))

#include "ops/flash/scores.glsl"
#include "ops/flash/stream.glsl"
