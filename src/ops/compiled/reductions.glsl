// A team reduces each row of a generated kernel, which declares the team reductions that it needs.

#include "engines/reduce/team.glsl"
#include "engines/reduce/moments.glsl"

bool row_exists;

// A team has ROW_LANES rows, from this one on. A surplus team repeats the first row, since all
// threads must reach the barriers.
Index find_row() {
  Index row = team_row(workgroup_index()) * ROW_LANES;
  row_exists = row < args.rows;
#ifdef MAY_FAULT
  sound = row_exists;  // Its totals are empty, and no fault of the program's.
#endif
  return row_exists ? row : 0;
}

bool leads_row() { return row_exists && team_lane() == 0; }

// `steps` of the loop run without a branch between them, so that their loads overlap. One that is
// past the end reads the first again, and is not counted.
#define ROW_STEP (team_size() * (LANES / ROW_LANES))
#define FOR_SHARE_OF_ROW(steps)                                                                \
  for (Index first = team_lane() * (LANES / ROW_LANES); row_exists && first < args.row_length; \
       first += steps * ROW_STEP)                                                              \
    [[unroll]] for (int step = 0; step < steps; ++step)
#define is_inside (step == 0 || first + step * ROW_STEP < args.row_length)
#define FIRST_IN_ROW (is_inside ? first + step * ROW_STEP : first)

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

// A softmax's largest value, and the sum of the exponentials of the differences from it.
#define Peak vec2
Peak merge_peaks(Peak a, Peak b) {
  float factor = a.x == b.x ? 1 : float(op_exp(T(-abs(a.x - b.x))));
  return Peak(math_max(T(a.x), T(b.x)), a.x > b.x ? a.y + b.y * factor : a.y * factor + b.y);
}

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
