// A team works on each matrix of `a`, and has a member for each column at least. Every row belongs
// to one member, which alone touches it in memory.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"

Index own_matrix() { return team_row(workgroup_index()); }

// None for a team past the end of the batch, which must still reach the barriers.
Index row_count() { return own_matrix() < a_size(0) ? a_size(1) : 0; }

bool owns(Index row) { return row < row_count() && (row & (team_size() - 1)) == team_lane(); }

#define FOR_OWN_ROWS(i, first)                                                             \
  for (Index i = team_lane() + (team_lane() < (first) ? team_size() : 0); i < row_count(); \
       i += team_size())

#define GET(row, column) load_a(own_matrix(), row, column)
#define SET(row, column, value) store_a(own_matrix(), row, column, value)

// Where a shared array of WORKGROUP_SIZE holds this team's copy of a row.
int slot(int column) { return int(gl_LocalInvocationID.x) - team_lane() + column; }
