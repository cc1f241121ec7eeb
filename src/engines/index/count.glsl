// The main() of a kernel that count_bins() launches. The kernel has defined a type Point,
// point_at(Index), which only loads, and bin_of(Point), which is negative if it is in no bin.
//
// A workgroup counts in shared memory first. If the bins are too many for that, the first half of
// it notes which bin has come first to each counter of the second, as a frequent one soon does.

#include "glsl/atomics.glsl"

shared uint slots[SLOTS];

void count(Index bin) {
  if (counts_size(0) <= SLOTS) {
    atomicAdd(slots[int(bin)], 1u);
    return;
  }
  uint tag = uint(bin) + 1, slot = tag * 0x9e3779b9u >> (33 - findMSB(SLOTS));
  bool has_tag = bin < 0x7fffffff;
  uint owner = slots[slot];
  if (has_tag && owner == 0) owner = atomicCompSwap(slots[slot], 0u, tag);
  if (has_tag && (owner == 0 || owner == tag)) {
    atomicAdd(slots[SLOTS / 2 + slot], 1u);
  } else {
    add_counts_at(bin, 1);
  }
}

void main() {
  int thread = int(gl_LocalInvocationID.x), used = int(min(counts_size(0), Index(SLOTS)));
  for (int slot = thread; slot < used; slot += WORKGROUP_SIZE) slots[slot] = 0;
  barrier();
  Index start = workgroup_index() * args.chunk, end = min(start + args.chunk, args.points);
  for (Index first = start + thread; first < end; first += WORKGROUP_SIZE * ITEMS) {
    Point points[ITEMS];
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      points[k] = point_at(min(first + k * WORKGROUP_SIZE, end - 1));
    }
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      Index bin = bin_of(points[k]);
      if (bin >= 0 && first + k * WORKGROUP_SIZE < end) count(bin);
    }
  }
  barrier();
  bool tagged = counts_size(0) > SLOTS;
  for (int slot = (tagged ? SLOTS / 2 : 0) + thread; slot < used; slot += WORKGROUP_SIZE) {
    if (slots[slot] == 0) continue;
    add_counts_at(tagged ? Index(slots[slot - SLOTS / 2] - 1) : Index(slot), slots[slot]);
  }
}
