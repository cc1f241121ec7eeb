// Scans the middle of three dimensions; see scan.cpp. A workgroup moves a tile through shared
// memory, where a team of threads takes each line, and each thread ITEMS neighbours in it.
// Without a target it gives only its chunk's totals.

#include "engines/scan/combiners.glsl"

DECLARE_REFERENCE(Totals, Total, 8)
#define TOTAL(i) ELEMENT(Totals, args.totals, i, TOTAL_BYTES)

#define TILE (WORKGROUP_SIZE * ITEMS)
#define SLOT(i) ((i) + ((i) >> 5))
shared T tile[SLOT(TILE)];
#ifdef HAS_positions
shared Index tile_positions[SLOT(TILE)];
#endif

// The threads' totals, and after them those of each group of FAN threads.
#define FAN 16
#define PREFIX(i) prefixes[(i) + ((i) >> 4)]
shared Total prefixes[(WORKGROUP_SIZE / FAN + 1) * (FAN + 1)];

int thread = int(gl_LocalInvocationID.x), team = 1 << args.team_shift;
int member = thread & (team - 1);

// Scans FAN entries, and starts anew at each multiple of `period`.
Total scan_group(int group, int period) {
  Total running = NOTHING;
  for (int i = 0; i < FAN; ++i) {
    if ((i & (period - 1)) == 0) running = NOTHING;
    running = combine(running, prefixes[group * (FAN + 1) + i]);
    prefixes[group * (FAN + 1) + i] = running;
  }
  return running;
}

// Gives what precedes a member of the team, within its group and before that.
void scan_team(Total own, int asker, out Total near, out Total far) {
  const int GROUPS = WORKGROUP_SIZE / FAN;
  PREFIX(thread) = own;
  barrier();
  if (thread < GROUPS) PREFIX(WORKGROUP_SIZE + thread) = scan_group(thread, team);
  barrier();
  if (team > FAN) {
    if (thread == 0) scan_group(GROUPS, team / FAN);
    barrier();
  }
  int place = thread - member + asker;
  near = far = NOTHING;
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
  Total running = NOTHING;
  for (Index i = first; i < end; ++i) running = combine(running, TOTAL(line + i * args.inner));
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
  Index width = args.width[0].value;
  Index first_column = peel(outer, args.grid[1]) * width, chunk = peel(outer, args.grid[0]);
  outer *= args.slices;
  Index slices = min(args.slices, args.outer - outer);
  Index columns = min(width, args.inner - first_column);

  Index slice = thread >> args.team_shift, column = peel(slice, args.width[0]);
  bool has_line = slice < slices && column < columns;
  Index line = outer * args.grid[0].value * args.inner + first_column + min(column, columns - 1);
#if defined(HAS_totals) && defined(HAS_target)
  find_earlier_chunks(line, chunk);
#endif

  // A tile as wide as the tensor is one stretch of memory. Any other width divides the workgroup.
  Index moved_row = thread, moved_column = peel(moved_row, args.width[0]);
  Index moved = moved_row * args.inner + moved_column;

  Total carry = NOTHING;
  Index end = min((chunk + 1) * args.chunk, args.extent);
  for (Index start = chunk * args.chunk; start < end; start += team * ITEMS) {
    int rows = int(min(end - start, Index(team * ITEMS)));
    int filled = moved_column < columns ? int(slices * width) * rows : 0;
    Index corner = (outer * args.extent + start) * args.inner + first_column;
    T loaded[ITEMS];
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      bool inside = thread + k * WORKGROUP_SIZE < filled;
      loaded[k] = as_T(load_source_at(corner + (inside ? moved + k * args.step : 0)));
    }
    [[unroll]] for (int k = 0; k < ITEMS; ++k) tile[SLOT(thread + k * WORKGROUP_SIZE)] = loaded[k];
    barrier();

    int first = member * ITEMS, count = has_line ? min(rows - first, ITEMS) : 0;
    int first_slot = int((slice * rows + first) * width + column);
    Total running = NOTHING, near, far;
    for (int k = 0, i = first_slot; k < count; ++k, i += int(width)) {
      running = combine(running, total_of(tile[SLOT(i)], start + first + k));
    }
    scan_team(running, member, near, far);
    Total next_carry = combine(carry, team_total());

#ifdef HAS_target
    running = NOTHING;
    for (int k = 0, i = first_slot; k < count; ++k, i += int(width)) {
      running = combine(running, total_of(tile[SLOT(i)], start + first + k));
      Total whole = after_earlier_chunks(extend(carry, extend(far, extend(near, running))));
      tile[SLOT(i)] = value_of(whole);
#ifdef HAS_positions
      tile_positions[SLOT(i)] = Index(whole.position);
#endif
    }
    barrier();
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      int i = thread + k * WORKGROUP_SIZE;
      if (i >= filled) continue;
      store_target_at(corner + moved + k * args.step, tile[SLOT(i)]);
#ifdef HAS_positions
      store_positions_at(corner + moved + k * args.step, tile_positions[SLOT(i)]);
#endif
    }
#endif
    carry = next_carry;
  }
#ifndef HAS_target
  if (has_line && member == 0) TOTAL(line + chunk * args.inner) = carry;
#endif
}
