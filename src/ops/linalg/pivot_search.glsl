// team_best() finds the first of the largest candidates. Include team.glsl before.

struct Candidate {
  Real size;
  int position;
};

Candidate better(Candidate x, Candidate y) {
  return y.size > x.size || (y.size == x.size && y.position < x.position) ? y : x;
}

#ifdef SUBGROUP_SIZE
Candidate shuffle_xor(Candidate x, uint mask) {
  return Candidate(shuffle_xor(x.size, mask), shuffle_xor(x.position, mask));
}
#endif

DECLARE_TEAM_REDUCTION(team_best, Candidate, better)
