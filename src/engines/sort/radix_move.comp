// Moves each tile's elements to the places of their digits. They are first put in order in shared
// memory, so that neighbouring threads write neighbouring places.

#extension GL_KHR_memory_scope_semantics : require

#include "engines/sort/radix.glsl"
#include "engines/sort/target.glsl"

// A band of LANES threads ranks a stretch of the tile, and has a counter for each digit.
#ifdef SUBGROUP_SIZE
#define LANES SUBGROUP_SIZE
#else
#define LANES 1
#endif
#define BANDS (WORKGROUP_SIZE / LANES)
#define COUNTERS (BANDS * RADIX)

// The counters, and later the tile's positions.
shared Count scratch[COUNTERS > TILE ? COUNTERS : TILE];
shared uint tile_words[TILE];
// For each digit, its elements' places in the row less those in the tile.
shared Count moves[RADIX];

// Whole tiles are read: the buffers have room beyond their ends.
#define DECLARE_INPUT(Name, Type, bytes) \
  layout(buffer_reference, scalar, buffer_reference_align = bytes) restrict readonly buffer Name { \
    Type v[]; \
  };
DECLARE_INPUT(Words, uint, 4)
DECLARE_INPUT(Positions, Count, COUNT_BYTES)

int thread, band;

#ifdef SUBGROUP_SIZE
// Unlike subgroupBarrier(), it leaves loads from other memory in flight.
void band_barrier() {
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                 gl_SemanticsAcquireRelease);
}

// Counts the digit, and gives how often the band has met it before.
int rank_in_band(int digit) {
  uvec2 peers = subgroupBallot(true).xy;
  [[unroll]] for (int bit = 1; bit < RADIX; bit *= 2) {
    bool set = (digit & bit) != 0;
    peers &= subgroupBallot(set).xy ^ (set ? 0u : ~0u);
  }
  if (LANES <= 32) peers.y = 0;
  ivec2 earlier = bitCount(peers & gl_SubgroupLtMask.xy);
  int rank = scratch[band * RADIX + digit] + earlier.x + earlier.y;
  band_barrier();
  if ((peers & gl_SubgroupGtMask.xy) == uvec2(0)) scratch[band * RADIX + digit] = rank + 1;
  band_barrier();
  return rank;
}
#else
int rank_in_band(int digit) { return int(scratch[band * RADIX + digit]++); }
#endif

// How often the earlier tiles have a digit, and the whole row.
Count count_before_tile(int digit, out Count in_row) {
  const int IN_FLIGHT = ITEMS < 8 ? ITEMS : 8;
  Count sum = 0;
  Node node = own_leaf();
  for (; node.width > 1; node = parent_of(node)) {
    Index own = counter_of(node, digit);
    for (int back = int(node.place & (FAN - 1)); back > 0; back -= IN_FLIGHT) {
      [[unroll]] for (int k = 0; k < IN_FLIGHT; ++k) {
        Count term = load_counts_at(own - max(back - k, 1) * RADIX);
        sum += k < back ? term : 0;
      }
    }
  }
  in_row = load_counts_at(counter_of(node, digit));
  return sum;
}

// A digit's elements follow all smaller digits of the row, and their equals in earlier tiles.
void find_places() {
  Count smaller = 0;
  for (int first = 0; first < RADIX; first += WORKGROUP_SIZE) {
    int digit = first + thread;
    Count place = smaller, in_row = 0, in_round;
    if (digit < RADIX) place += count_before_tile(digit, in_row);
    place += sum_before(in_row, in_round);
    if (digit < RADIX) moves[digit] = place;
    smaller += in_round;
  }
}

// Turns each counter into the place in the tile at which its elements start.
void scan_counters() {
  const int SHARE = COUNTERS / WORKGROUP_SIZE;
#define COUNTER(i) scratch[uint(i) % BANDS * RADIX + uint(i) / BANDS]
  Count own = 0;
  for (int k = 0; k < SHARE; ++k) own += COUNTER(thread * SHARE + k);
  Count place = sum_before(own);
  for (int k = 0; k < SHARE; ++k) {
    Count count = COUNTER(thread * SHARE + k);
    COUNTER(thread * SHARE + k) = place;
    place += count;
  }
  barrier();
  for (int digit = thread; digit < RADIX; digit += WORKGROUP_SIZE) moves[digit] -= scratch[digit];
}

void main() {
  if (!find_tile()) return;
  thread = local_thread(), band = thread / LANES;
  Index first = tile_start + band * (LANES * ITEMS) + thread % LANES;
  Index row_start = row * args.extent;
  Words own_words = Words(args.words + uint64_t(row_start + first) * 4);
  uint words[ITEMS];
  [[unroll]] for (int k = 0; k < ITEMS; ++k) words[k] = own_words.v[k * LANES];
  for (int i = thread; i < COUNTERS; i += WORKGROUP_SIZE) scratch[i] = 0;
  find_places();
  int count = int(min(args.extent - tile_start, Index(TILE)));
  if (count < TILE) {  // padding has the highest digit, and so stays last
    [[unroll]] for (int k = 0; k < ITEMS; ++k) words[k] |= first + k * LANES < args.extent ? 0u : ~0u;
  }

  int ranks[ITEMS];
  [[unroll]] for (int k = 0; k < ITEMS; ++k) ranks[k] = rank_in_band(digit_of(words[k]));
  Count positions[ITEMS];
  [[unroll]] for (int k = 0; k < ITEMS; ++k) positions[k] = Count(first) + k * LANES;
  if (args.shift > 0) {
    Positions own = Positions(args.order + uint64_t(row_start + first) * COUNT_BYTES);
    [[unroll]] for (int k = 0; k < ITEMS; ++k) positions[k] = own.v[k * LANES];
  }
  barrier();
  scan_counters();
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    ranks[k] += int(scratch[band * RADIX + digit_of(words[k])]);
    tile_words[ranks[k]] = words[k];
  }
  barrier();
  [[unroll]] for (int k = 0; k < ITEMS; ++k) scratch[ranks[k]] = positions[k];
  barrier();

  if (args.shift + DIGIT_BITS >= key_bits()) {
    for (int slot = thread; slot < count; slot += WORKGROUP_SIZE) {
      uint word = tile_words[slot];
      Index place = Index(moves[digit_of(word)]) + slot;
      deliver(row, place, Index(scratch[slot]), T(word), args.shift < 32);
    }
    return;
  }
  for (int slot = thread; slot < count; slot += WORKGROUP_SIZE) {
    uint word = tile_words[slot];
    Index offset = row_start + Index(moves[digit_of(word)]) + slot;
    store_next_words_at(offset, word);
    store_next_order_at(offset, scratch[slot]);
  }
}
