// Index, the signed type of all sizes and offsets, and where a thread stands in the launch.

// umulExtended() would become a call in Metal that its compiler may not optimise.
uint high_product(uint a, uint b) { return uint(uint64_t(a) * uint64_t(b) >> 32); }

#if LARGE_INDEX
#define Index int64_t

struct Divisor {
  Index value;
};

Index divide(Index n, Divisor divisor) { return n / divisor.value; }
#else
#define Index int

struct Divisor {
  Index value;
  uint multiplier;
  uint shift;
};

// n must not be negative.
Index divide(Index n, Divisor divisor) {
  return Index((high_product(uint(n), divisor.multiplier) + uint(n)) >> divisor.shift);
}
#endif

// Takes the fastest coordinate off a linear index, and returns it.
Index peel(inout Index n, Divisor size) {
  Index rest = divide(n, size);
  Index coordinate = n - rest * size.value;
  n = rest;
  return coordinate;
}

Index workgroups_before();  // in the earlier dispatches of a launch that was split

Index workgroup_index() {
  Index row = Index(gl_WorkGroupID.y) * Index(gl_NumWorkGroups.x);
  return workgroups_before() + row + Index(gl_WorkGroupID.x);
}

Index thread_index() { return workgroup_index() * WORKGROUP_SIZE + Index(gl_LocalInvocationID.x); }
