// One step towards a tridiagonal matrix if `a` is HERMITIAN, and otherwise towards a bidiagonal
// one. It applies the update that the last step left, finds the reflector v of the first column,
// and leaves q = tau a^H v for the next update. So a step reads and writes the matrix once.
//
// A team takes each column, and works out the first for itself.

#include "engines/reduce/team.glsl"
#include "ops/linalg/householder.glsl"

// The row that the reflector keeps.
#define HEAD HERMITIAN
#define LOADS 4

struct Sums {
  T overlap;
  Real squares;
};

Sums add(Sums x, Sums y) { return Sums(x.overlap + y.overlap, x.squares + y.squares); }

#ifdef SUBGROUP_SIZE
Sums shuffle_xor(Sums x, uint mask) {
  return Sums(shuffle_xor(x.overlap, mask), shuffle_xor(x.squares, mask));
}
#endif

DECLARE_TEAM_REDUCTION(team_sums, Sums, add)

Index matrix;

// The update is q v^H. A Hermitian one adds v q^H, less a multiple of v v^H that both count.
struct Update {
  T of_q, of_v;
};

Update update_of(Index column, Real twice_counted) {
  T v = math_conj(load_last_v(matrix, column));
#if HERMITIAN
  return Update(v, math_conj(load_last_q(matrix, column)) - twice_counted * v);
#else
  return Update(v, T(0));
#endif
}

T updated(Index row, Index column, Update update) {
  T change = math_mul(load_last_q(matrix, row), update.of_q);
#if HERMITIAN
  change += math_mul(load_last_v(matrix, row), update.of_v);
#endif
  return load_a(matrix, row, column) - change;
}

void main() {
  matrix = team_row(workgroup_index());
  Index j = peel(matrix, args.columns[0]);
  bool present = matrix < a_size(0), leads = present && team_lane() == 0;
  Index rows = present ? a_size(1) : 0;
  if (!present) matrix = 0;

  Real twice_counted = 0;
#if HERMITIAN
  T product = T(0);
  for (Index i = team_lane(); i < rows; i += team_size()) {
    product += math_mul(math_conj(load_last_q(matrix, i)), load_last_v(matrix, i));
  }
  product = team_sums(Sums(product, 0)).overlap;
  twice_counted = real_part(math_mul(load_last_tau(matrix), product));
#endif
  Update first = update_of(0, twice_counted), own = update_of(j, twice_counted);

  // Team j also finds element j of v.
  T pivot = T(0), head = T(0), element = T(0);
  if (leads && HEAD < rows) {
    pivot = updated(HEAD, 0, first);
    head = updated(HEAD, j, own);
  }
  if (leads && j < rows) element = updated(j, 0, first);

  Sums sums = Sums(T(0), 0);
  for (Index start = HEAD + 1 + team_lane(); start < rows; start += LOADS * team_size()) {
    T x[LOADS], y[LOADS];
    [[unroll]] for (int k = 0; k < LOADS; ++k) {
      Index i = start + k * team_size();
      x[k] = i < rows ? updated(i, 0, first) : T(0);
      y[k] = i < rows ? updated(i, j, own) : T(0);
    }
    [[unroll]] for (int k = 0; k < LOADS; ++k) {
      Index i = start + k * team_size();
      if (i < rows && j > 0) store_a(matrix, i, j, y[k]);
      sums = add(sums, Sums(math_mul(math_conj(x[k]), y[k]), squared_abs(x[k])));
    }
  }
  sums = team_sums(sums);
  if (!leads) return;

  Reflector h = reflector_for(pivot, sums.squares);
  if (j >= HEAD && j < rows) {
    store_next_v(matrix, j - HEAD, j == HEAD ? as_T(1) : math_mul(element, h.scale));
  }
  if (j > 0) {
    store_a(matrix, HEAD, j, head);
    store_next_q(matrix, j - 1, math_conj(amount_for(h, head, sums.overlap)));
    return;
  }
#if HERMITIAN
  store_diagonal(matrix, real_part(element));
#endif
  if (HEAD < rows) {
    store_tau(matrix, h.tau);
    store_off_diagonal(matrix, h.beta);
  }
}
