// Householder's reductions to tridiagonal and bidiagonal form, in a launch for each reflector.

#include "backend/allocator.h"
#include "engines/elementwise/elementwise.h"
#include "ops/linalg/spectrum.h"

namespace torch_vk::ops {
namespace {

/// Drops a dimension, at one index.
View select(const View& view, int64_t dim, int64_t index) {
  View result = view.narrow(dim, index, 1);
  result.sizes.erase(result.sizes.begin() + dim);
  result.strides.erase(result.strides.begin() + dim);
  return result;
}

/// Where a reflector is kept.
struct Place {
  /// Number `k` of a batch of them.
  Place(const View& factors, const View& taus, int64_t k)
      : v(select(rows_of(factors, k), 2, k)), tau(select(taus, 1, k)) {}

  View v, tau;
};

/// Runs reduce_column.comp on what remains of a matrix, and carries each update to the next step.
class Reduction {
 public:
  /// `none` must hold zeros.
  explicit Reduction(const Place& none)
      : last_(none),
        products_(allocate_tensor({2, none.v.sizes[0], none.v.sizes[1]}, none.v.dtype)),
        last_q_(none.v) {}

  /// Only a Hermitian step has a `diagonal`.
  void step(const View& a, const Place& next, const View& off_diagonal, const View& diagonal = {}) {
    const View q = select(products_, 0, steps_++ % 2);
    const int64_t share = tuning().condense_elements_per_thread;
    Teams teams(a.sizes[0] * a.sizes[2], a.sizes[1], a.strides[1] != 1, share, kWorkgroupSize);
    // Few columns side by side still fill whole sectors of memory.
    while (teams.size() * share < a.sizes[1] && teams.size() < tuning().condense_strided_team) {
      teams.grow();
    }
    Launch launch("ops/linalg/reduce_column.comp", a.dtype);
    launch.define("HERMITIAN", static_cast<int64_t>(diagonal.defined()))
        .output("a", a)
        .input("last_v", last_.v, Describe::Strides)
        .input("last_q", last_q_, Describe::Strides)
        .input("last_tau", diagonal.defined() ? last_.tau : View(), Describe::Strides)
        .output("next_v", next.v, Describe::Strides)
        .output("next_q", q, Describe::Strides)
        .output("tau", next.tau, Describe::Strides)
        .output("diagonal", diagonal, Describe::Strides)
        .output("off_diagonal", off_diagonal, Describe::Strides)
        .divisors("columns", a.sizes[2]);
    run_teams(launch, teams, a.numel());
    last_ = next;
    last_q_ = q;
  }

 private:
  Place last_;
  at::Tensor products_;
  View last_q_;
  int64_t steps_ = 0;
};

/// Writes the scaled matrices to `work`, and makes room for `sides` reflectors of each column.
Condensed prepare(const at::Tensor& matrices, const at::Tensor& work, int64_t sides) {
  const int64_t batches = matrices.size(0);
  const int64_t order = matrices.size(1);
  const at::Tensor scale = scale_of(matrices, {1, 2});
  elementwise(iterate({work}, {matrices, scale}), work.scalar_type(),
              {"normalized", kLinalgFormulas});
  return {.bands = scale.new_zeros({2, batches, sides * order}),
          .scale = scale.squeeze(2),
          .reflectors = {work.new_zeros({sides * batches, order, order}).mT(),
                         work.new_zeros({sides * batches, order})}};
}

}  // namespace

Condensed tridiagonalize(const at::Tensor& lower) {
  const at::Tensor work = allocate_column_major(lower.sizes(), lower.scalar_type());
  Launch("ops/linalg/mirror.comp", lower.scalar_type())
      .input("lower", lower, Describe::Strides)
      .result("whole", work, Describe::Strides)
      .run_over(work.mT());
  Condensed result = prepare(work, work, 1);
  const View factors = result.reflectors.factors;
  const View taus = result.reflectors.tau;
  const View diagonal = select(result.bands, 0, 0);
  const View off_diagonal = select(result.bands, 0, 1);
  // The first reflector stays the identity, and the last step has none to store.
  Reduction reduction(Place(factors, taus, 0));
  const int64_t order = lower.size(1);
  for (int64_t k = 0; k < order; ++k) {
    reduction.step(columns_of(rows_of(work, k), k),
                   Place(factors, taus, std::min(k + 1, order - 1)), select(off_diagonal, 1, k),
                   select(diagonal, 1, k));
  }
  return result;
}

Condensed bidiagonalize(const at::Tensor& matrices) {
  const at::Tensor work = allocate_column_major(matrices.sizes(), matrices.scalar_type());
  Condensed result = prepare(matrices, work, 2);
  const View off_diagonal = select(result.bands, 0, 1);
  const int64_t batches = matrices.size(0);
  // Steps take turns on the left and, through the adjoint, on the right. P's first is the identity.
  const auto place = [&](int64_t step) {
    const int64_t first = step % 2 == 0 ? batches : 0;
    return Place(View(result.reflectors.factors).narrow(0, first, batches),
                 View(result.reflectors.tau).narrow(0, first, batches), (step + 1) / 2);
  };
  Reduction reduction(place(-1));
  View rest = work;
  for (int64_t step = 0; step < 2 * matrices.size(1) - 1; ++step) {
    reduction.step(rest, place(step), select(off_diagonal, 1, step));
    rest = adjoint_of(columns_of(rest, 1));
  }
  return result;
}

}  // namespace torch_vk::ops
