// The running sum of one integer a thread, in the order of local_thread().

#ifndef WORKGROUP_GLSL
#define WORKGROUP_GLSL

#include "glsl/subgroups.glsl"

// With 64 bits, the launch must not use subgroups.
#ifndef Count
#define Count int
#endif

#ifdef SUBGROUP_SIZE
#define SUMMED_GROUP SUBGROUP_SIZE

Count sum_within_group(Count own) {
  Count sum = subgroupInclusiveAdd(own);
  barrier();
  return sum;
}
#else
#define SUMMED_GROUP 16
shared Count thread_sums[WORKGROUP_SIZE];

Count sum_within_group(Count own) {
  int thread = local_thread();
  thread_sums[thread] = own;
  barrier();
  for (int other = thread & -SUMMED_GROUP; other < thread; ++other) own += thread_sums[other];
  return own;
}
#endif

shared Count group_sums[WORKGROUP_SIZE / SUMMED_GROUP];

// All threads must call it, and it is a barrier.
Count sum_before(Count own, out Count total) {
  int thread = local_thread(), group = thread / SUMMED_GROUP;
  Count sum = sum_within_group(own);
  if (thread % SUMMED_GROUP == SUMMED_GROUP - 1) group_sums[group] = sum;
  barrier();
  total = 0;
  for (int other = 0; other < WORKGROUP_SIZE / SUMMED_GROUP; ++other) {
    if (other == group) sum += total;
    total += group_sums[other];
  }
  return sum - own;
}

Count sum_before(Count own) {
  Count total;
  return sum_before(own, total);
}

Count sum_of_all(Count own) {
  Count total;
  sum_before(own, total);
  return total;
}

#endif
