// The eigenvalues of a HERMITIAN matrix by two-sided Jacobi rotations, or else the singular values
// of one that is not wide by one-sided ones, all in shared memory. A team rotates a pair of
// columns, and the rounds of a sweep pair them as a round-robin tournament does.

#include "engines/reduce/team.glsl"
#include "ops/linalg/arithmetic.glsl"

// The threads of one matrix.
#define THREADS (ORDER * ORDER / 8)
#define MATRICES (WORKGROUP_SIZE / THREADS)
#define FOR_SHARE(i, count) for (int i = thread; i < (count); i += THREADS)
#define FOR_TEAM(i, count) for (int i = team_lane(); i < (count); i += ORDER / 4)

// Sweeps converge quadratically; later ones would only stir the rounding errors.
const int MOST_SWEEPS = 40;
// Beside MID_RANGE. Products of less could underflow.
const Real NEGLIGIBLE = BY_WIDTH(1e-12, 1e-40lf);

shared T matrices[MATRICES][ORDER][ORDER + 1], rotations[MATRICES][ORDER][ORDER + 1];
shared Real sizes[WORKGROUP_SIZE], found[MATRICES][ORDER];
shared int sorted[MATRICES][ORDER];
shared int last_busy_sweep;
#define A(i, j) matrices[own][j][i]
#define V(i, j) rotations[own][j][i]

int own, thread, rows, columns;

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

struct Rotation {
  T phase;
  Real sine, half_tangent;
  Real shift;  // what passes from the first diagonal element to the second
};

// It makes [first, off; conj(off), second] diagonal.
Rotation rotation_for(Real first, Real second, T off) {
  Real size = math_abs(off), cotangent = (second - first) / (2 * size);  // of twice the angle
  Real tangent = math_copysign(1 / (abs(cotangent) + math_hypot(1, cotangent)), cotangent);
  Real secant = sqrt(1 + tangent * tangent);
  return Rotation(quotient(off, as_T(size)), tangent / secant, tangent / (1 + secant),
                  tangent * size);
}

// Written as corrections, since a cosine that rounds to 1 would lengthen the columns.
void apply_rotation(inout T x, inout T y, Rotation r) {
  T old_x = x;
  x -= r.sine * (math_mul(y, math_conj(r.phase)) + r.half_tangent * x);
  y += r.sine * (math_mul(old_x, r.phase) - r.half_tangent * y);
}

// Returns whether columns p and q needed a rotation.
bool play(int p, int q, bool plays) {
#if HERMITIAN
  Real first = real_part(A(p, p)), second = real_part(A(q, q));
  T off = A(p, q);
  Real bound = max(NEGLIGIBLE, T_EPSILON / 2 * sqrt(abs(first)) * sqrt(abs(second)));
  barrier();
#else
  T squares[2] = T[](T(0), T(0)), off = T(0);
  FOR_TEAM(i, rows) {
    squares[0] += as_T(squared_abs(A(i, p)));
    squares[1] += as_T(squared_abs(A(i, q)));
    off += math_mul(math_conj(A(i, p)), A(i, q));
  }
  Real first = real_part(team_sum(squares[0])), second = real_part(team_sum(squares[1]));
  off = team_sum(off);
  Real bound = min(first, second) > NEGLIGIBLE * NEGLIGIBLE
                   ? sqrt(Real(rows + 2)) / 2 * T_EPSILON * sqrt(first) * sqrt(second)
                   : T_INFINITY;
#endif
  bool rotates = plays && math_abs(off) > bound;
  Rotation r = rotation_for(first, second, off);
  if (rotates) {
    FOR_TEAM(i, rows) apply_rotation(A(i, p), A(i, q), r);
    FOR_TEAM(i, columns) apply_rotation(V(i, p), V(i, q), r);
  }
  barrier();
#if HERMITIAN
  r.phase = math_conj(r.phase);
  FOR_TEAM(j, rotates ? columns : 0) {
    T x = A(p, j), y = A(q, j);
    apply_rotation(x, y, r);
    A(p, j) = j == p ? as_T(first - r.shift) : j == q ? T(0) : x;
    A(q, j) = j == q ? as_T(second + r.shift) : j == p ? T(0) : y;
  }
  barrier();
#endif
  return rotates;
}

void run_sweeps() {
  int pair = thread / (ORDER / 4), rounds = (columns + 1) / 2 * 2 - 1;
  for (int sweep = 0; sweep < MOST_SWEEPS; ++sweep) {
    bool busy = false;
    for (int round = 0; round < rounds; ++round) {
      int p = round + pair, q = pair == 0 ? rounds : round - pair;
      if (p >= rounds) p -= rounds;
      if (q < 0) q += rounds;
      bool plays = 2 * pair <= rounds && q < columns;
      busy = play(plays ? p : 0, plays ? q : 0, plays) || busy;
    }
    if (busy) last_busy_sweep = sweep;
    barrier();
    if (last_busy_sweep < sweep) break;
  }
}

// Returns the exponent of the factor. A matrix that is not finite becomes zero.
int load_scaled(Index matrix, bool present, out bool finite) {
  Real size = 0;
  FOR_SHARE(at, ORDER * ORDER) {
    int i = at % ORDER, j = at / ORDER;
    bool mirrored = HERMITIAN == 1 && i < j;
    T x = T(0);
    if (present && i < rows && j < columns) x = load_a(matrix, mirrored ? j : i, mirrored ? i : j);
    x = mirrored ? math_conj(x) : HERMITIAN == 1 && i == j ? as_T(real_part(x)) : x;
    A(i, j) = x;
    V(i, j) = as_T(i == j);
    size = math_isfinite(x) ? max(size, larger_part(x)) : T_INFINITY;
  }
  sizes[local_thread()] = size;
  last_busy_sweep = -1;
  barrier();
  for (int other = 0; other < THREADS; ++other) size = max(size, sizes[own * THREADS + other]);
  finite = math_isfinite(size);
  int exponent = normal_exponent(MID_RANGE) - normal_exponent(size);
  FOR_SHARE(at, ORDER * ORDER) {
    int i = at % ORDER, j = at / ORDER;
    A(i, j) = finite ? times_power_of_two(A(i, j), exponent) : T(0);
  }
  barrier();
  return exponent;
}

// Eigenvalues rise and singular values fall. The columns of padding come last.
void sort_values() {
  FOR_SHARE(j, ORDER) {
    Real squares = 0;
    for (int i = 0; i < rows; ++i) squares += squared_abs(A(i, j));
    found[own][j] = HERMITIAN == 1 ? real_part(A(j, j)) : accurate_sqrt(squares);
  }
  barrier();
  FOR_SHARE(j, ORDER) {
    int rank = j < columns ? 0 : j;
    for (int k = 0; j < columns && k < columns; ++k) {
      Real mine = found[own][j], other = found[own][k];
      rank += int(other == mine ? k < j : (other < mine) == (HERMITIAN == 1));
    }
    sorted[own][rank] = j;
  }
  barrier();
}

#ifdef HAS_left
#include "ops/linalg/left_vectors.glsl"
#endif

void main() {
  own = local_thread() / THREADS;
  thread = local_thread() % THREADS;
  rows = int(a_size(1));
  columns = int(a_size(2));
  Index matrix = workgroup_index() * MATRICES + own;
  bool present = matrix < a_size(0), finite;
  int exponent = load_scaled(matrix, present, finite);
  run_sweeps();
  sort_values();
#ifdef HAS_left
  find_left_vectors(int(left_size(2)));
  FOR_SHARE(at, present ? ORDER * int(left_size(2)) : 0) {
    if (at % ORDER < rows) store_left(matrix, at % ORDER, at / ORDER, U(at % ORDER, at / ORDER));
  }
#endif
  if (!present) return;
  FOR_SHARE(k, columns) {
    store_values(matrix, k, finite ? math_ldexp(found[own][sorted[own][k]], -exponent) : T_NAN);
  }
#ifdef HAS_right
  FOR_SHARE(at, ORDER * columns) {
    int i = at % ORDER, k = at / ORDER;
    if (i < columns) store_right(matrix, i, k, V(i, sorted[own][k]));
  }
#endif
}
