// A team reduces each row of a generated kernel, which declares the team reductions that it needs.

#include "engines/reduce/team.glsl"
#include "engines/reduce/moments.glsl"

bool row_exists;

// A surplus team repeats the first row, since all threads must reach the barriers.
Index find_row() {
  Index row = team_row(workgroup_index());
  row_exists = row < args.rows;
#ifdef MAY_FAULT
  sound = row_exists;  // Its totals are empty, and no fault of the program's.
#endif
  return row_exists ? row : 0;
}

bool leads_row() { return row_exists && team_lane() == 0; }

#define FOR_SHARE_OF_ROW                                                        \
  for (Index first = team_lane() * LANES; row_exists && first < args.row_length; \
       first += team_size() * LANES)

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define XOR(a, b) ((a) ^ (b))

// For argmax and argmin: NaN beats every number, and the first of equals wins.
#define DECLARE_CANDIDATE(Name, Value, is_nan)                                      \
  struct Name {                                                                     \
    Value value;                                                                    \
    Index position;                                                                 \
  };                                                                                \
  Name chosen(Name a, Name b, bool beats, bool loses) {                             \
    beats = beats || (is_nan(a.value) && !is_nan(b.value));                         \
    loses = loses || (is_nan(b.value) && !is_nan(a.value));                         \
    bool first = beats || (!loses && a.position < b.position);                      \
    return Name(first ? a.value : b.value, first ? a.position : b.position);        \
  }                                                                                 \
  Name higher(Name a, Name b) { return chosen(a, b, a.value > b.value, a.value < b.value); } \
  Name lower(Name a, Name b) { return chosen(a, b, a.value < b.value, a.value > b.value); }

#define NEVER(x) false
DECLARE_CANDIDATE(RealCandidate, T, isnan)
DECLARE_CANDIDATE(WholeCandidate, int64_t, NEVER)

#ifdef SUBGROUP_SIZE
#define DECLARE_CANDIDATE_SHUFFLE(Name)                                     \
  Name shuffle_xor(Name x, uint mask) {                                     \
    return Name(shuffle_xor(x.value, mask), shuffle_xor(x.position, mask)); \
  }
DECLARE_CANDIDATE_SHUFFLE(RealCandidate)
DECLARE_CANDIDATE_SHUFFLE(WholeCandidate)
#endif
