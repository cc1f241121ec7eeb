// Scans the middle of three dimensions; see scan.cpp. A team of threads takes each line of a tile,
// and each thread ITEMS neighbours in it. Without a target it gives only its chunk's totals.

#include "engines/scan/combiners.glsl"

DECLARE_REFERENCE(Totals, Total, 8)
#define TOTAL(i) ELEMENT(Totals, args.totals, i, TOTAL_BYTES)

// The threads' totals, and after them those of each group of FAN threads.
#define FAN 16
// The totals that are loaded at once.
#define BATCH (ITEMS < 4 ? ITEMS : 4)
#define PREFIX(i) prefixes[(i) + ((i) >> 4)]
shared Total prefixes[(WORKGROUP_SIZE / FAN + 1) * (FAN + 1)];

int thread = int(gl_LocalInvocationID.x), team = 1 << args.team_shift;
int member = thread & (team - 1);

#include "engines/scan/tile.glsl"

// Scans FAN entries, and starts anew at each multiple of `period`.
Total scan_group(int group, int period) {
  Total running = NOTHING, terms[BATCH];
  for (int i = 0; i < FAN; i += BATCH) {
    int first = group * (FAN + 1) + i;
    [[unroll]] for (int k = 0; k < BATCH; ++k) terms[k] = prefixes[first + k];
    [[unroll]] for (int k = 0; k < BATCH; ++k) {
      if (((i + k) & (period - 1)) == 0) running = NOTHING;
      running = combine(running, terms[k]);
      prefixes[first + k] = running;
    }
  }
  return running;
}

// Gives what precedes a member of the team, within its group and before that.
void scan_team(Total own, int asker, out Total near, out Total far) {
  const int GROUPS = WORKGROUP_SIZE / FAN;
  near = far = NOTHING;
  PREFIX(thread) = own;
  barrier();
  if (team == 1) return;
  if (thread < GROUPS) PREFIX(WORKGROUP_SIZE + thread) = scan_group(thread, team);
  barrier();
  if (team > FAN) {
    if (thread == 0) scan_group(GROUPS, team / FAN);
    barrier();
  }
  int place = thread - member + asker;
  if (asker % FAN > 0) near = PREFIX(place - 1);
  if (asker >= FAN) far = PREFIX(WORKGROUP_SIZE + place / FAN - 1);
}

Total team_total() {
  int last = thread | (team - 1);
  return PREFIX(team > FAN ? WORKGROUP_SIZE + last / FAN : last);
}

#if defined(HAS_totals) && defined(HAS_target)
Total earlier_chunks[3];

Total sum_totals(Index line, Index first, Index end) {
  Total running = NOTHING, terms[BATCH];
  for (; first < end; first += BATCH) {
    [[unroll]] for (int k = 0; k < BATCH; ++k) {
      terms[k] = TOTAL(line + min(first + k, end - 1) * args.inner);
    }
    [[unroll]] for (int k = 0; k < BATCH; ++k) {
      if (first + k < end) running = combine(running, terms[k]);
    }
  }
  return running;
}

// Each member takes a run of the line's chunks.
void find_earlier_chunks(Index line, Index chunk) {
  Index run = args.run[0].value, owner = divide(chunk, args.run[0]);
  earlier_chunks[0] = sum_totals(line, owner * run, chunk);
  Total own = sum_totals(line, member * run, min(member + 1, owner) * run);
  scan_team(own, int(owner), earlier_chunks[1], earlier_chunks[2]);
}

Total after_earlier_chunks(Total total) {
  return extend(earlier_chunks[2], extend(earlier_chunks[1], extend(earlier_chunks[0], total)));
}
#else
#define after_earlier_chunks(total) total
#endif

void main() {
  Index outer = workgroup_index();
  if (outer >= args.workgroups) return;
#ifndef HAS_target
  outer = args.workgroups - 1 - outer;  // so that the next launch starts with what is in the cache
#endif
  Index first_column = peel(outer, args.grid[1]) * args.width[0].value;
  Index chunk = peel(outer, args.grid[0]);
  outer *= args.slices;
  find_line(min(args.slices, args.outer - outer), args.inner - first_column);
  Index line = outer * args.grid[0].value * args.inner + first_column + (has_line ? column : 0);
#if defined(HAS_totals) && defined(HAS_target)
  find_earlier_chunks(line, chunk);
#endif

  Total carry = NOTHING;
  Index end = min((chunk + 1) * args.chunk, args.extent);
  for (Index start = chunk * args.chunk; start < end; start += team * ITEMS) {
    T values[ITEMS];
    load_tile((outer * args.extent + start) * args.inner + first_column,
              int(min(end - start, Index(team * ITEMS))), values);
    // What lies beyond a line's end comes after all that counts.
    Total own[ITEMS], running = NOTHING, near, far;
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      own[k] = running = extend(running, total_of(values[k], start + member * ITEMS + k));
    }
    scan_team(running, member, near, far);
    Total next_carry = combine(carry, team_total());

#ifdef HAS_target
    if (IS_EXACT) near = after_earlier_chunks(extend(carry, extend(far, near)));
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      own[k] = extend(near, own[k]);
      if (!IS_EXACT) own[k] = after_earlier_chunks(extend(carry, extend(far, own[k])));
    }
    store_tile(own);
#endif
    carry = next_carry;
  }
#ifndef HAS_target
  if (has_line && member == 0) TOTAL(line + chunk * args.inner) = carry;
#endif
}
