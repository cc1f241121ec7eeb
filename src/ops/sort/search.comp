// Looks each value up in its row of a sorted matrix. If there is one row, a workgroup keeps the
// entries that the first LEVELS steps of a bisection can meet in shared memory.

#include "engines/sort/bisect.glsl"

T entry(Index row, Index position) {
#ifdef HAS_sorter
  position = Index(load_sorter(row, position));  // the host has checked its range
#endif
  return load_sequence(row, position);
}

bool precedes(T entry, T value) { return PRECEDES; }

// Node n leads on to 2n or 2n + 1.
shared T tree[1 << LEVELS];

void halve(inout Index first, inout Index count, bool rightwards) {
  first += rightwards ? count / 2 + 1 : 0;
  count = (rightwards ? count - 1 : count) >> 1;
}

void fill_tree() {
  for (int node = 1 + int(gl_LocalInvocationID.x); node < 1 << LEVELS; node += WORKGROUP_SIZE) {
    Index first = 0, count = sequence_size(1);
    for (int bit = findMSB(node) - 1; bit >= 0; --bit) halve(first, count, (node >> bit & 1) == 1);
    tree[node] = entry(0, first + count / 2);
  }
  barrier();
}

Index position_of(Index row, T value) {
  Index first = 0, count = sequence_size(1);
  int node = 1;
  [[unroll]] for (int level = 0; level < LEVELS; ++level) {
    bool rightwards = precedes(tree[node], value);
    halve(first, count, rightwards);
    node = 2 * node + int(rightwards);
  }
  BISECT(more, count, precedes(entry(row, first + middle), value))
  return first + more;
}

void main() {
  if (LEVELS > 0) fill_tree();
  Index start = workgroup_index() * args.chunk, end = min(start + args.chunk, args.count);
  for (Index i = start + Index(gl_LocalInvocationID.x); i < end; i += WORKGROUP_SIZE) {
    Index row = i, column = peel(row, args.columns[0]);
    T value = load_values(row, column);
    Index found = position_of(row, value);
#ifdef HAS_invert
    bool present = found < sequence_size(1) && entry(row, found) == value;
    store_result_at(i, int(present) ^ args.invert);
#else
    store_result_at(i, found);
#endif
  }
}
