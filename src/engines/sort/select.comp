// Finds the key of a rank digit by digit, and then takes that element, or all up to it.
// Where workgroups share a row, each pass is a launch. It reads the totals of the args.counted
// earlier ones, and adds to its own.

#include "glsl/atomics.glsl"
#include "engines/scan/workgroup.glsl"
#include "engines/sort/keys.glsl"
#include "engines/sort/rank.glsl"
#include "engines/sort/target.glsl"

#define BINS (1 << DIGIT_BITS)
#define SHARE (BINS / WORKGROUP_SIZE)
// With a gap after each thread's share, so that neighbours use different banks.
#define BIN(digit) histogram[(digit) + ((digit) >> 5)]
shared uint histogram[BINS + BINS / 32];
shared int chosen_digit;
shared Count chosen_rank;

int thread;
Index row, chunk, chunk_start, chunk_end;
// The wanted key's digits so far, and its rank among the keys that begin with them.
T prefix = 0;
Count rank;

// Counts the digit at bits [low, high) of those keys. Gives how many of this thread's keys are
// smaller than all of them, or else are NaN.
Count count_digits(int low, int high, bool wants_nans) {
  for (int k = 0; k < SHARE; ++k) BIN(thread + k * WORKGROUP_SIZE) = 0;
  barrier();
  Count others = 0;
  for (Index first = chunk_start + thread; first < chunk_end; first += WORKGROUP_SIZE * ITEMS) {
    T keys[ITEMS];
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      keys[k] = key_at(row * args.extent + min(first + k * WORKGROUP_SIZE, chunk_end - 1));
    }
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      bool inside = first + k * WORKGROUP_SIZE < chunk_end;
      T digit = (keys[k] - prefix) >> low;
      if (inside && digit < T(1 << (high - low))) atomicAdd(BIN(uint(digit)), 1u);
      others += int(inside && (wants_nans ? is_nan(keys[k]) : keys[k] < prefix));
    }
  }
  barrier();
  return others;
}

// Each thread has the counts of its share of the digits.
void choose_digit(Count counts[SHARE], int low) {
  Count own = 0;
  [[unroll]] for (int k = 0; k < SHARE; ++k) own += counts[k];
  Count rest = rank - sum_before(own);
  [[unroll]] for (int k = 0; k < SHARE; ++k) {
    if (rest >= 0 && rest < counts[k]) chosen_digit = thread * SHARE + k, chosen_rank = rest;
    rest -= counts[k];
  }
  barrier();
  prefix += T(chosen_digit) << low;
  rank = chosen_rank;
}

#ifdef HAS_totals
// The last pass also leaves, for each digit, how many of the chunk's keys are below it.
void share_counts(int pass, Count below, bool last) {
  for (int digit = thread; digit < BINS; digit += WORKGROUP_SIZE) {
    if (BIN(digit) != 0) add_totals(row, pass, digit, BIN(digit));
  }
  if (!last) return;
  Count own = 0;
  for (int k = 0; k < SHARE; ++k) own += Count(BIN(thread * SHARE + k));
  if (thread == 0) store_below(row, chunk, 0, below);
  below += sum_before(own);
  for (int k = 0; k < SHARE; ++k) {
    below += Count(BIN(thread * SHARE + k));
    store_below(row, chunk, thread * SHARE + k + 1, below);
  }
}
#endif

// How many elements are taken from a stretch with so many keys below the wanted one, and equal.
Count taken(Count below, Count equal) {
  return args.leading == 1 ? below + min(equal, rank + 1) : Count(equal > rank);
}

// Goes on from so many keys of each kind, until `goal` elements have been taken.
void take_elements(Count below, Count equal, Count goal) {
  const int RUN = ITEMS < 8 ? ITEMS : 8;
  for (Index start = chunk_start; start < chunk_end && taken(below, equal) < goal;
       start += WORKGROUP_SIZE * RUN) {
    Index first = start + thread * RUN;
    uint are_below = 0, are_equal = 0;
    [[unroll]] for (int k = 0; k < RUN; ++k) {
      T key = key_at(row * args.extent + min(first + k, chunk_end - 1));
      uint bit = first + k < chunk_end ? 1u << k : 0;
      are_below |= key < prefix ? bit : 0;
      are_equal |= key == prefix ? bit : 0;
    }
    // Both counts in one sum.
    Count in_tile, before = sum_before(bitCount(are_below) << 16 | bitCount(are_equal), in_tile);
    uint candidates = args.leading == 1 ? are_below | are_equal : are_equal;
    for (; candidates != 0; candidates &= candidates - 1) {
      int k = findLSB(candidates);
      Count place = taken(below + (before >> 16), equal + (before & 0xffff));
      before += (are_below >> k & 1u) != 0 ? 1 << 16 : 1;
      if (taken(below + (before >> 16), equal + (before & 0xffff)) > place) {
        deliver(row, Index(place), first + k, T(0), false);
      }
    }
    below += in_tile >> 16;
    equal += in_tile & 0xffff;
  }
}

void main() {
  thread = local_thread();
  row = workgroup_index();
  chunk = peel(row, args.chunks[0]);
  if (row >= args.rows) return;
  chunk_start = chunk * args.chunk;
  chunk_end = min(chunk_start + args.chunk, args.extent);
  rank = Count(wanted_rank(0));

  for (int pass = 0, high = key_bits(); high > 0; ++pass, high -= DIGIT_BITS) {
    int low = max(high - DIGIT_BITS, 0);
    bool wants_nans = pass == 0 && counts_nans();
    Count counts[SHARE], nans = 0;
#ifdef HAS_totals
    if (pass == args.counted) {
      Count others = sum_of_all(count_digits(low, high, wants_nans));
      if (wants_nans && thread == 0 && others > 0) add_totals(row, 0, BINS, others);
      share_counts(pass, others, low == 0);
      return;
    }
    [[unroll]] for (int k = 0; k < SHARE; ++k) counts[k] = load_totals(row, pass, thread * SHARE + k);
    if (wants_nans) nans = load_totals(row, 0, BINS);
#else
    Count others = count_digits(low, high, wants_nans);
    [[unroll]] for (int k = 0; k < SHARE; ++k) counts[k] = Count(BIN(thread * SHARE + k));
    if (wants_nans) nans = sum_of_all(others);
#endif
    if (wants_nans) rank = Count(wanted_rank(Index(nans)));
    choose_digit(counts, low);
  }

#ifdef HAS_totals
  Count below = 0, up_to = 0;
  for (Index earlier = thread; earlier < chunk; earlier += WORKGROUP_SIZE) {
    below += load_below(row, earlier, chosen_digit);
    up_to += load_below(row, earlier, chosen_digit + 1);
  }
  below = sum_of_all(below);
  up_to = sum_of_all(up_to);
  Count all_below = below + load_below(row, chunk, chosen_digit);
  Count all_up_to = up_to + load_below(row, chunk, chosen_digit + 1);
  take_elements(below, up_to - below, taken(all_below, all_up_to - all_below));
#else
  take_elements(0, 0, Count(args.kept));
#endif
}
