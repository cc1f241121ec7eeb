// One round of one-sided Jacobi: each team makes a pair of columns orthogonal in their first
// `order` rows. The rounds of a sweep pair the columns as a round-robin tournament does.

#include "glsl/math.glsl"
#include "engines/reduce/team.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T, PLUS)

const Real EPSILON = BY_WIDTH(1.1920929e-7, 2.220446049250313e-16lf);
// The matrix is scaled to about 1, so shorter columns are noise, and their products may underflow.
const Real NEGLIGIBLE = EPSILON * EPSILON;

void main() {
  Index batch = team_row(workgroup_index());
  Index pair = peel(batch, args.pairs[0]);
  Index order = a_size(2), rounds = 2 * args.pairs[0].value - 1;
  Index p = (args.round + pair) % rounds;
  Index q = pair == 0 ? rounds : (args.round + rounds - pair) % rounds;
  bool plays = batch < a_size(0) && q < order;

  Real p_squares = 0, q_squares = 0;
  T overlap = T(0);
  for (Index i = team_lane(); plays && i < order; i += team_size()) {
    T x = load_a(batch, i, p), y = load_a(batch, i, q);
    p_squares += squared_abs(x);
    q_squares += squared_abs(y);
    overlap += math_mul(math_conj(x), y);
  }
  p_squares = real_part(team_sum(as_T(p_squares)));
  q_squares = real_part(team_sum(as_T(q_squares)));
  overlap = team_sum(overlap);

  Real size = math_abs(overlap), p_norm = math_sqrt(p_squares), q_norm = math_sqrt(q_squares);
  if (min(p_norm, q_norm) <= NEGLIGIBLE) return;
  if (size <= sqrt(Real(order)) * EPSILON * p_norm * q_norm) return;

  T phase = overlap / size;
  Real cotangent = (q_squares - p_squares) / (2 * size);  // of twice the angle
  Real tangent = math_copysign(1 / (abs(cotangent) + math_hypot(1, cotangent)), cotangent);
  Real secant = math_hypot(1, tangent);
  // Written as corrections, since a cosine that rounds to 1 would lengthen the columns.
  Real sine = tangent / secant, half_tangent = tangent / (1 + secant);
  for (Index i = team_lane(); i < a_size(1); i += team_size()) {
    T x = load_a(batch, i, p), y = load_a(batch, i, q);
    store_a(batch, i, p, x - sine * (math_mul(y, math_conj(phase)) + half_tangent * x));
    store_a(batch, i, q, y + sine * (math_mul(x, phase) - half_tangent * y));
  }
  if (team_lane() == 0) store_rotated_at(0, 1);
}
