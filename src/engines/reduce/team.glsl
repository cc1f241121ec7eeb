// A workgroup is divided into teams, and each team works on one row; see engines/reduce/team.h.
// All threads of the workgroup must reach a reduction, so rows past the end must not return early.

#include "glsl/subgroups.glsl"

int team_size() { return 1 << args.team_shift; }
int team_count() { return WORKGROUP_SIZE >> args.team_shift; }

// Interleaved teams put neighbouring threads on neighbouring rows, for rows that are strided.
int team_lane() {
  int thread = local_thread();
  return TEAMS_INTERLEAVED == 1 ? thread >> findLSB(team_count()) : thread & (team_size() - 1);
}

Index team_row(Index workgroup) {
  int thread = local_thread();
  int team = TEAMS_INTERLEAVED == 1 ? thread & (team_count() - 1) : thread >> args.team_shift;
  return workgroup * team_count() + team;
}

// Declares `Type name(Type)`, which gives every member the team's combined value.
// The order is fixed, so results repeat bit for bit.
#ifdef SUBGROUP_SIZE
// `members` has the bits of a thread's number that differ within a team. Shuffles cover those of a
// subgroup, and shared memory the rest. A struct needs its own shuffle_xor().
#define DECLARE_TEAM_REDUCTION(name, Type, combine)                                      \
  shared Type name##_scratch[WORKGROUP_SIZE];                                            \
  Type name(Type value) {                                                                \
    int members = (team_size() - 1) * (TEAMS_INTERLEAVED == 1 ? team_count() : 1);       \
    [[unroll]] for (int bit = 1; bit < SUBGROUP_SIZE; bit *= 2) {                        \
      if ((members & bit) != 0) value = combine(value, shuffle_xor(value, bit));         \
    }                                                                                    \
    members &= -SUBGROUP_SIZE;                                                           \
    if (members == 0) return value;                                                      \
    barrier();                                                                           \
    name##_scratch[local_thread()] = value;                                              \
    barrier();                                                                           \
    int first = local_thread() & ~members, step = members & -members;                    \
    value = combine(name##_scratch[first], name##_scratch[first + step]);                \
    for (int at = first + 2 * step; at < first + members; at += 2 * step) {              \
      value = combine(value, combine(name##_scratch[at], name##_scratch[at + step]));    \
    }                                                                                    \
    return value;                                                                        \
  }
#else
// Each step combines four values, as it is the barriers that take the time.
#define DECLARE_TEAM_REDUCTION(name, Type, combine)                              \
  shared Type name##_scratch[WORKGROUP_SIZE];                                    \
  Type name(Type value) {                                                        \
    if (args.team_shift == 0) return value;                                      \
    int thread = local_thread();                                                 \
    int lane = team_lane();                                                      \
    int spacing = TEAMS_INTERLEAVED == 1 ? team_count() : 1;                     \
    barrier();                                                                   \
    name##_scratch[thread] = value;                                              \
    for (int left = team_size(); left > 1; left /= 4) {                          \
      int reach = max(left / 4, 1), step = reach * spacing;                      \
      barrier();                                                                 \
      if (lane < reach) {                                                        \
        value = combine(value, name##_scratch[thread + step]);                   \
        if (left > 2) {                                                          \
          value = combine(value, combine(name##_scratch[thread + 2 * step],      \
                                         name##_scratch[thread + 3 * step]));    \
        }                                                                        \
        name##_scratch[thread] = value;                                          \
      }                                                                          \
    }                                                                            \
    barrier();                                                                   \
    return name##_scratch[thread - lane * spacing];                              \
  }
#endif
