#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/LinearAlgebraUtils.h>

#include <utility>

#include "generated/linalg.h"
#include "ops/linalg/blocks.h"

namespace torch_vk::ops {
namespace {

/// Reads the lower triangle, and leaves the other undefined.
class Cholesky {
 public:
  Cholesky(at::Tensor matrices, const at::Tensor& info)
      : matrices_(std::move(matrices)),
        info_(info),
        width_(array_side(matrices_.size(1),
                          std::max<int64_t>(4, values_in(tuning().cholesky_panel_width,
                                                         matrices_.scalar_type())))),
        heads_(allocate_column_major(
            {matrices_.size(0), width_, (matrices_.size(1) - 1) / width_ * width_},
            matrices_.scalar_type())) {}

  void run() const {
    factor(matrices_, 0);
    if (heads_.numel() > 0) {
      const auto cut = [this](const at::Tensor& blocks, int64_t dim) {
        return blocks.narrow(dim, 0, heads_.size(2)).unflatten(dim, {-1, width_});
      };
      cut(cut(matrices_, 2), 1).diagonal(0, 1, 3).copy_(cut(heads_, 2).mT());
    }
  }

 private:
  /// `a` has some columns from the diagonal down, and starts at row and column `offset`.
  void factor(const View& a, int64_t offset) const {
    if (a.sizes[2] <= width_) {
      factor_panel(a, offset);
      return;
    }
    const int64_t cut = halfway(a.sizes[2], width_);
    factor(columns_of(a, 0, cut), offset);
    const Blocks blocks(a, cut);
    // In strips, so as to skip most of the upper triangle.
    const int64_t columns = a.sizes[2] - cut;
    const int64_t strip = ceil_div(tuning().cholesky_strip_width, width_) * width_;
    for (int64_t first = 0; first < columns; first += strip) {
      const int64_t end = std::min(first + strip, columns);
      subtract_product(columns_of(rows_of(blocks.bottom_right, first), first, end),
                       rows_of(blocks.bottom_left, first),
                       adjoint_of(rows_of(blocks.bottom_left, first, end)));
    }
    factor(blocks.bottom_right, offset + cut);
  }

  void factor_panel(const View& a, int64_t offset) const {
    const int64_t below = a.sizes[1] - a.sizes[2];
    const int64_t members = below > 0 ? std::max<int64_t>(4 * width_, 64) / 2 : width_;
    const int64_t chunks = below > 0 ? ceil_div(below, members - width_) : 1;
    Launch launch("ops/linalg/cholesky_panel.comp", a.dtype);
    launch.define("WIDTH", width_)
        .output("a", a)
        .output("head", below > 0 ? columns_of(heads_, offset, offset + width_) : a,
                Describe::Strides)
        .output("info", info_, Describe::Strides)
        .divisors("chunks", chunks)
        .index("offset", offset);
    run_teams(launch, teams_of(a.sizes[0] * chunks, members, kWorkgroupSize / 2),
              a.numel() * width_);
  }

  at::Tensor matrices_;
  View info_;
  int64_t width_;
  /// The factors of the diagonal blocks wait here, since all teams of a panel read their block.
  at::Tensor heads_;
};

void cholesky(const at::Tensor& a, const at::Tensor& info, bool upper) {
  check_has_lapack("cholesky", a.scalar_type());
  if (a.numel() == 0) {
    info.zero_();
    return;
  }
  Cholesky(upper ? as_batch(a).mT() : as_batch(a), as_batch(info, 0)).run();
}

/// The L of L @ L^H.
Triangle lower_factor(const View& stored, bool upper) {
  return {upper ? adjoint_of(stored) : stored};
}

/// `info` is on the host.
at::Tensor& cholesky_inverse(at::Tensor& a, at::Tensor& info, bool upper) {
  check_has_lapack("cholesky_inverse", a.scalar_type());
  if (a.numel() == 0) {
    return a;
  }
  const at::Tensor matrices = as_batch(a);
  const auto [has_zero, first_zero] = matrices.diagonal(0, 1, 2).eq(0).max(1);
  info.view(-1).copy_(first_zero.add(1).mul_(has_zero));

  const at::Tensor root = lower_factor(matrices, upper).inverse();
  // The mean with its adjoint is exactly Hermitian, however the products were rounded.
  const at::Tensor half = product_of(root.mH(), root).mul_(0.5);
  matrices.copy_(half.mH()).add_(half);
  return a;
}

}  // namespace

at::Tensor _cholesky_solve_helper(const at::Tensor& self, const at::Tensor& A, bool upper) {
  check_has_lapack("cholesky_solve", self.scalar_type());
  at::native::linearSolveCheckInputs(self, A, "cholesky_solve");
  at::Tensor result = at::native::cloneBatchedColumnMajor(self);
  const at::Tensor stored = as_batch_like(A, result);
  const Triangle lower = lower_factor(stored, upper);
  lower.solve(as_batch(result));
  lower.adjoint().solve(as_batch(result));
  return result;
}

}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(cholesky_stub, &torch_vk::ops::cholesky)
REGISTER_PRIVATEUSE1_DISPATCH(cholesky_inverse_stub, &torch_vk::ops::cholesky_inverse)

}  // namespace at::native
