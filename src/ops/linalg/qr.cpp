#include "ops/linalg/qr.h"

#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/ops/linalg_vector_norm.h>

#include <array>
#include <limits>

#include "backend/allocator.h"

namespace torch_vk::ops {
namespace {

/// With W = diag(tau) V^H, the product of the reflectors is I - V G^-1 W, where G is the unit upper
/// triangle of W V. Its adjoint takes the conjugate of tau, and the lower triangle.
void reflect_at_once(const View& factors, const View& tau, const View& target, bool adjoint) {
  const at::Tensor vectors = allocate_tensor(factors.transpose(1, 2).sizes, factors.dtype);
  const at::Tensor weighted = allocate_tensor(vectors.sizes(), factors.dtype);
  Launch("ops/linalg/reflectors.comp", factors.dtype)
      .input("factors", factors, Describe::Strides)
      .input("tau", adjoint ? conjugate_of(tau) : tau, Describe::Strides)
      .result("vectors", vectors, Describe::Strides)
      .result("weighted", weighted, Describe::Strides)
      .run_over(vectors);
  const View columns = View(vectors).transpose(1, 2);
  const at::Tensor amounts = product_of(conjugate_of(weighted), target);
  const at::Tensor coupling = product_of(conjugate_of(weighted), columns);
  Triangle{.matrix = coupling, .upper = !adjoint, .unit_diagonal = true}.solve(amounts);
  subtract_product(target, columns, amounts);
}

enum class Reflect : uint8_t {
  ByQ,
  ByAdjoint,
  Identity,  ///< by Q, of a target that is the identity: a reflector leaves earlier columns alone
};

void reflect(const View& factors, const View& tau, const View& target, Reflect how) {
  const bool adjoint = how == Reflect::ByAdjoint;
  const int64_t at_once = tuning().qr_reflectors_at_once;
  const int64_t blocks = target.numel() == 0 ? 0 : ceil_div(tau.sizes[1], at_once);
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t first = (adjoint ? block : blocks - 1 - block) * at_once;
    const int64_t end = std::min(first + at_once, tau.sizes[1]);
    reflect_at_once(columns_of(rows_of(factors, first), first, end), rows_of(tau, first, end),
                    columns_of(rows_of(target, first), how == Reflect::Identity ? first : 0),
                    adjoint);
  }
}

/// How qr_panel.comp lays out the first columns of a matrix.
struct PanelLayout {
  explicit PanelLayout(const View& a) {
    // With fewer columns, the steps between panels cost more than a launch for each column.
    constexpr int64_t kNarrowest = 8;
    const int64_t values = std::max<int64_t>(4, values_in(tuning().panel_registers, a.dtype));
    const int64_t fitting = values * kWorkgroupSize / next_power_of_two(a.sizes[1]);
    chunked = fitting < kNarrowest;
    width =
        array_side(a.sizes[2], std::min(tuning().panel_width, chunked ? kWorkgroupSize : fitting));
    const int64_t most_members = kWorkgroupSize / width;
    rows = array_side(chunked ? width : ceil_div(a.sizes[1], most_members), values);
    members = std::min(most_members, next_power_of_two(ceil_div(a.sizes[1], rows)));
    chunks = ceil_div(a.sizes[1], rows * members);
  }

  Launch launch(const View& a, const View& tau, int64_t step) const {
    Launch launch("ops/linalg/qr_panel.comp", a.dtype);
    launch.define("WIDTH", width)
        .define("ROWS", rows)
        .define("CHUNKED", static_cast<int64_t>(chunked))
        .output("a", a)
        .output("tau", tau, Describe::Strides)
        .divisors("chunks", chunks)
        .index("step", step);
    return launch;
  }

  bool chunked;
  int64_t width;
  int64_t rows;     ///< of one member
  int64_t members;  ///< of a column's team
  int64_t chunks;
};

void reflect_panel(const View& a, const View& tau, const PanelLayout& layout) {
  const Teams teams = teams_of(a.sizes[0] * layout.chunks * layout.width, layout.members);
  if (!layout.chunked) {
    Launch launch = layout.launch(a, tau, 0);
    run_teams(launch, teams, a.numel() * layout.width);
    return;
  }
  // What each launch leaves for the next.
  struct Sums {
    at::Tensor heads, overlaps;
  };
  std::array<Sums, 2> sums;
  for (Sums& some : sums) {
    some = {allocate_tensor({a.sizes[0], a.sizes[2]}, a.dtype),
            allocate_tensor({a.sizes[0], a.sizes[2], layout.chunks}, a.dtype)};
  }
  for (int64_t step = 0; step <= a.sizes[2]; ++step) {
    const auto& [last, next] = sums;
    // Every chunk adds up all the overlaps, unless they outnumber its own elements.
    const bool many = step > 0 && layout.chunks > layout.rows * layout.members;
    const at::Tensor overlaps = many ? last.overlaps.sum(2, /*keepdim=*/true) : last.overlaps;
    Launch launch = layout.launch(a, tau, step);
    launch.input("last_heads", last.heads, Describe::Strides)
        .input("last_overlaps", overlaps)
        .output("next_heads", next.heads, Describe::Strides)
        .output("next_overlaps", next.overlaps, Describe::Strides);
    run_teams(launch, teams, a.numel());
    std::swap(sums[0], sums[1]);
  }
}

void factor_scaled(const View& a, const View& tau) {
  const int64_t rows = a.sizes[1];
  const PanelLayout layout(a);
  if (a.sizes[2] <= std::min(rows, layout.width)) {
    reflect_panel(a, tau, layout);
    return;
  }
  const int64_t cut = a.sizes[2] > rows ? rows : halfway(a.sizes[2], layout.width);
  factor_scaled(columns_of(a, 0, cut), rows_of(tau, 0, cut));
  reflect(a, rows_of(tau, 0, cut), columns_of(a, cut), Reflect::ByAdjoint);
  if (cut < rows) {
    factor_scaled(Blocks(a, cut).bottom_right, rows_of(tau, cut));
  }
}

void scale_columns(const View& a, const View& largest, bool undo) {
  Launch("ops/linalg/scale_columns.comp", a.dtype)
      .output("a", a, Describe::Strides)
      .input("largest", largest, Describe::Strides)
      .index("undo", static_cast<int64_t>(undo))
      .run_over(a.transpose(1, 2));
}

/// Scaling a column changes no reflector, and lets one pass find its norm and its inner products.
void factor_in_place(const at::Tensor& a, const at::Tensor& tau) {
  if (a.numel() == 0) {
    return;
  }
  const at::Tensor largest =
      at::linalg_vector_norm(a, std::numeric_limits<double>::infinity(), 1, /*keepdim=*/true);
  scale_columns(a, largest, /*undo=*/false);
  factor_scaled(a, tau);
  scale_columns(rows_of(a, 0, tau.size(1)), largest, /*undo=*/true);
}

void geqrf(const at::Tensor& a, const at::Tensor& tau) {
  check_has_lapack("geqrf", a.scalar_type());
  factor_in_place(as_batch(a), as_batch(tau, 1));
}

at::Tensor& orgqr(at::Tensor& a, const at::Tensor& tau) {
  check_has_lapack("orgqr", a.scalar_type());
  const at::Tensor q = as_batch(a);
  Reflectors{q.narrow(2, 0, tau.size(-1)).clone(), as_batch_like(tau, a, 1)}.form(q);
  return a;
}

void ormqr(const at::Tensor& factors, const at::Tensor& tau, const at::Tensor& other, bool left,
           bool adjoint) {
  check_has_lapack("ormqr", factors.scalar_type());
  TORCH_CHECK(tau.size(-1) <= std::min(factors.size(-2), factors.size(-1)),
              "torch.ormqr: tau names more reflectors than input holds");
  // X Q is the adjoint of Q^H X^H.
  Reflectors{as_batch_like(factors, other), as_batch_like(tau, other, 1)}.apply(
      left ? as_batch(other) : as_batch(other).mH(), adjoint == left);
}

}  // namespace

void Reflectors::apply(const View& target, bool adjoint) const {
  reflect(factors, tau, target, adjoint ? Reflect::ByAdjoint : Reflect::ByQ);
}

void Reflectors::form(const at::Tensor& q) const {
  set_identity(q);
  reflect(factors, tau, q, Reflect::Identity);
}

Reflectors qr_of(const at::Tensor& matrices) {
  const at::ScalarType dtype = matrices.scalar_type();
  Reflectors q{
      allocate_column_major(matrices.sizes(), dtype).copy_(matrices),
      allocate_tensor({matrices.size(0), std::min(matrices.size(1), matrices.size(2))}, dtype)};
  factor_in_place(q.factors, q.tau);
  return q;
}

}  // namespace torch_vk::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(geqrf_stub, &torch_vk::ops::geqrf)
REGISTER_PRIVATEUSE1_DISPATCH(orgqr_stub, &torch_vk::ops::orgqr)
REGISTER_PRIVATEUSE1_DISPATCH(ormqr_stub, &torch_vk::ops::ormqr)

}  // namespace at::native
