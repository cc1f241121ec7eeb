// Moves each chunk's elements to the places of their digits, a tile at a time. A tile is first put
// in order in shared memory, so that neighbouring threads write neighbouring places.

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

// In turn the counters, the tile's words and its positions.
shared Count scratch[COUNTERS > TILE ? COUNTERS : TILE];
// For each digit, the place of its next element in the row, and that less its place in the tile.
shared Count next_places[RADIX], moves[RADIX];

int thread, band;

#ifdef SUBGROUP_SIZE
int count_lanes(uvec2 lanes) { return bitCount(lanes.x) + (LANES > 32 ? bitCount(lanes.y) : 0); }

// Counts the digit, and gives how often the band has met it before.
int rank_in_band(int digit) {
  uvec2 peers = subgroupBallot(true).xy;
  [[unroll]] for (int bit = 1; bit < RADIX; bit *= 2) {
    bool set = (digit & bit) != 0;
    peers &= subgroupBallot(set).xy ^ (set ? 0u : ~0u);
  }
  int leader = LANES > 32 && peers.y != 0 ? 32 + findMSB(peers.y) : findMSB(peers.x);
  int earlier = count_lanes(peers & gl_SubgroupLtMask.xy), before = 0;
  if (leader == gl_SubgroupInvocationID) {
    before = atomicAdd(scratch[band * RADIX + digit], earlier + 1);
  }
  return subgroupShuffle(before, leader) + earlier;
}
#else
int rank_in_band(int digit) { return int(scratch[band * RADIX + digit]++); }
#endif

// The sum of `count` numbers that lie RADIX apart, with several loads in flight.
#define ADD_COLUMN(sum, load, first, count)                           \
  for (Index i = 0; i < count; i += IN_FLIGHT) {                      \
    [[unroll]] for (int j = 0; j < IN_FLIGHT; ++j) {                  \
      Count term = load(first + min(i + j, count - 1) * RADIX);       \
      sum += i + j < count ? term : 0;                                \
    }                                                                 \
  }
#define IN_FLIGHT (ITEMS < 8 ? ITEMS : 8)

// A digit's elements follow all smaller digits of the row, and their equals in earlier chunks.
void find_first_places() {
  Index group = chunk >> args.group_shift, first_chunk = group << args.group_shift;
  Count smaller = 0;
  for (int first = 0; first < RADIX; first += WORKGROUP_SIZE) {
    int digit = first + thread;
    Count earlier = 0, in_row = 0, in_round;
    if (digit < RADIX) {
      ADD_COLUMN(earlier, load_sums_at, sums_of(0) + digit, group)
      in_row = earlier;
      ADD_COLUMN(in_row, load_sums_at, sums_of(group) + digit, args.groups - group)
      ADD_COLUMN(earlier, load_counts_at, counts_of(first_chunk) + digit, chunk - first_chunk)
    }
    earlier += smaller + sum_before(in_row, in_round);
    if (digit < RADIX) next_places[digit] = earlier;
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
  for (int digit = thread; digit < RADIX; digit += WORKGROUP_SIZE) {
    moves[digit] = next_places[digit] - scratch[digit];
    next_places[digit] = moves[digit] + (digit + 1 < RADIX ? scratch[digit + 1] : TILE);
  }
}

void main() {
  if (!find_chunk()) return;
  thread = local_thread(), band = thread / LANES;
  find_first_places();
  bool last = args.shift + DIGIT_BITS >= key_bits();
  Index row_start = row * args.extent;

  for (Index start = chunk_start; start < chunk_end; start += TILE) {
    Index first = start + band * (LANES * ITEMS) + thread % LANES;
    uint words[ITEMS];
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      Index place = first + k * LANES;
      // Padding has the highest digit, and so stays last.
      words[k] = load_words_at(row_start + min(place, chunk_end - 1));
      words[k] |= place < chunk_end ? 0u : ~0u;
    }
    for (int i = thread; i < COUNTERS; i += WORKGROUP_SIZE) scratch[i] = 0;
    barrier();
    int ranks[ITEMS];
    [[unroll]] for (int k = 0; k < ITEMS; ++k) ranks[k] = rank_in_band(digit_of(words[k]));
    barrier();
    scan_counters();
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      ranks[k] += int(scratch[band * RADIX + digit_of(words[k])]);
    }
    barrier();

    [[unroll]] for (int k = 0; k < ITEMS; ++k) scratch[ranks[k]] = Count(words[k]);
    Count positions[ITEMS];
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      positions[k] = Count(min(first + k * LANES, chunk_end - 1));
    }
    if (args.shift > 0) {
      [[unroll]] for (int k = 0; k < ITEMS; ++k) {
        positions[k] = load_order_at(row_start + Index(positions[k]));
      }
    }
    barrier();
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      words[k] = uint(scratch[thread + k * WORKGROUP_SIZE]);
    }
    barrier();
    [[unroll]] for (int k = 0; k < ITEMS; ++k) scratch[ranks[k]] = positions[k];
    barrier();

    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      int slot = thread + k * WORKGROUP_SIZE;
      if (slot >= chunk_end - start) continue;
      Index place = Index(moves[digit_of(words[k])]) + slot;
      if (last) {
        deliver(row, place, Index(scratch[slot]), T(words[k]), args.shift < 32);
      } else {
        store_next_words_at(row_start + place, words[k]);
        store_next_order_at(row_start + place, scratch[slot]);
      }
    }
    barrier();
  }
}
