// Least squares by QR, with all of LAPACK's drivers. Those that find the rank truncate the singular
// values of R, unless a bound on its condition shows that none would be dropped.

#include <ATen/native/LinearAlgebraUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/linalg_svd.h>
#include <ATen/ops/linalg_vector_norm.h>

#include <cctype>
#include <cmath>
#include <limits>
#include <string>

#include "backend/fallback.h"
#include "engines/elementwise/elementwise.h"
#include "generated/linalg.h"
#include "ops/linalg/qr.h"

namespace torch_vk::ops {
namespace {

enum class Driver : uint8_t {
  FullRank,        ///< gels
  Rank,            ///< gelsy
  SingularValues,  ///< gelsd and gelss
};

Driver driver_named(std::optional<std::string_view> given) {
  std::string name(given.value_or("gelsy"));
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  TORCH_CHECK(name == "gels" || name == "gelsy" || name == "gelsd" || name == "gelss",
              "torch.linalg.lstsq: driver must be gels, gelsy, gelsd or gelss, but is ", name);
  return name == "gels"    ? Driver::FullRank
         : name == "gelsy" ? Driver::Rank
                           : Driver::SingularValues;
}

/// The fourth root of the sum of the singular values' fourth powers, which is near the largest.
at::Tensor norm_bound(const at::Tensor& matrices) {
  return at::linalg_vector_norm(product_of(adjoint_of(matrices), matrices), 2, {{1, 2}}).sqrt_();
}

bool surely_has_full_rank(const at::Tensor& r, double tolerance) {
  // The singular values themselves cost less than these launches.
  if (2 * r.size(1) <= tuning().jacobi_order) {
    return false;
  }
  const at::Tensor scaled = r.div(scale_of(r, {1, 2}));
  const at::Tensor inverse = Triangle{.matrix = scaled, .upper = true}.inverse();
  return norm_bound(scaled).mul_(norm_bound(inverse)).max().item().toDouble() * tolerance < 1;
}

/// Each has one batch dimension.
struct LeastSquares {
  at::Tensor solution;
  at::Tensor leftover;  ///< what the columns of a matrix of full rank do not reach of b
  at::Tensor rank;
  at::Tensor singular_values;
};

/// Replaces b by the shortest solution.
void solve_by_svd(const at::Tensor& a, const at::Tensor& b, double tolerance, LeastSquares& found) {
  const auto [u, values, vh] = at::linalg_svd(a);
  const at::Tensor largest = values.slice(1, 0, 1);
  const at::Tensor amounts = product_of(adjoint_of(u), b);
  elementwise(iterate({amounts}, {amounts, values.unsqueeze(2), largest.unsqueeze(2)}),
              a.scalar_type(), {"truncated_quotient", kLinalgFormulas}, {tolerance});
  b.copy_(product_of(adjoint_of(vh), amounts));
  found.rank = values.gt(largest.mul(tolerance)).sum(1);
  found.singular_values = values;
}

/// Empty for what the CPU refuses: a matrix that is not finite, or for gels a singular one.
std::optional<LeastSquares> least_squares(const at::Tensor& a, const at::Tensor& b, Driver driver,
                                          double tolerance) {
  const bool wide = a.size(1) < a.size(2);
  const auto [order, length] = std::minmax({a.size(1), a.size(2)});
  const Reflectors q = qr_of(wide ? a.mH() : a);
  const at::Tensor r = q.triangle();
  const at::Tensor x = b.new_zeros({b.size(0), b.size(2), length}).mT();
  x.slice(1, 0, b.size(1)).copy_(b);
  if (!wide) {
    q.apply(x, /*adjoint=*/true);
  }
  const at::Tensor head = x.slice(1, 0, order);
  LeastSquares found{
      .solution = x.slice(1, 0, a.size(2)),
      .leftover = x.slice(1, order),
      .rank = a.new_full({a.size(0)}, order, at::kLong),
      .singular_values = a.new_empty({a.size(0), order}, c10::toRealValueType(a.scalar_type()))};
  if (a.numel() == 0) {
    return found;
  }
  const bool full_rank = driver == Driver::FullRank
                             ? is_all_finite(r.div(r.diagonal(0, 1, 2).ne(0).unsqueeze(1)))
                             : driver == Driver::Rank && surely_has_full_rank(r, tolerance);
  if (full_rank) {
    const Triangle triangle{.matrix = r, .upper = true};
    (wide ? triangle.adjoint() : triangle).solve(head);
  } else if (driver != Driver::FullRank && is_all_finite(r)) {
    solve_by_svd(wide ? r.mH() : r, head, tolerance, found);
  } else {
    return std::nullopt;
  }
  if (wide) {
    q.apply(x);
  }
  return found;
}

/// Returns b as matrices.
at::Tensor check_system(const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK(a.dim() >= 2, "torch.linalg.lstsq: input must have at least 2 dimensions");
  TORCH_CHECK(b.dim() == a.dim() || b.dim() == a.dim() - 1,
              "torch.linalg.lstsq: b must have as many dimensions as input, or one fewer");
  TORCH_CHECK(a.scalar_type() == b.scalar_type(), "torch.linalg.lstsq: input is ", a.scalar_type(),
              " but b is ", b.scalar_type());
  at::Tensor matrices = at::native::linalg_solve_is_vector_rhs(a, b) ? b.unsqueeze(-1) : b;
  TORCH_CHECK(matrices.size(-2) == a.size(-2), "torch.linalg.lstsq: input has ", a.size(-2),
              " rows but b has ", matrices.size(-2));
  return matrices;
}

double tolerance_for(const at::Tensor& a, std::optional<double> rcond) {
  const double epsilon = c10::toRealValueType(a.scalar_type()) == at::kFloat
                             ? std::numeric_limits<float>::epsilon()
                             : std::numeric_limits<double>::epsilon();
  if (!rcond) {
    return epsilon * static_cast<double>(std::max(a.size(-2), a.size(-1)));
  }
  return *rcond < 0 ? epsilon / 2 : *rcond;
}

/// Gives the batch its dimensions back.
at::Tensor unbatched(const at::Tensor& batch, at::IntArrayRef batch_sizes) {
  return batch_sizes.empty() ? batch[0] : batch.unflatten(0, batch_sizes);
}

/// For a result that depends on `a` alone, and is not repeated where `a` was broadcast.
at::Tensor once_for_each(const at::Tensor& a, at::Tensor result) {
  for (int64_t dim = 0; dim < a.dim() - 2; ++dim) {
    result = result.slice(dim, 0, a.size(dim));
  }
  return result;
}

void give(const at::Tensor& result, at::Tensor& out, const char* name) {
  at::native::checkLinalgCompatibleDtype("torch.linalg.lstsq", out, result, name);
  at::native::resize_output(out, result.sizes());
  out.copy_(result);
}

}  // namespace

// PyTorch's own front end refuses every driver but gels on a device.
std::tuple<at::Tensor&, at::Tensor&, at::Tensor&, at::Tensor&> linalg_lstsq_out(
    const at::Tensor& self, const at::Tensor& b, std::optional<double> rcond,
    std::optional<std::string_view> driver, at::Tensor& solution, at::Tensor& residuals,
    at::Tensor& rank, at::Tensor& singular_values) {
  const at::Tensor sides = check_system(self, b);
  const Driver kind = driver_named(driver);
  const at::Tensor like =
      sides.expand(std::get<0>(at::native::_linalg_broadcast_batch_dims(sides, self)));
  const at::IntArrayRef batch = like.sizes().slice(0, like.dim() - 2);
  const std::optional<LeastSquares> found =
      has_lapack(self.scalar_type())
          ? least_squares(as_batch_like(self, like), as_batch_like(like, like), kind,
                          tolerance_for(self, rcond))
          : std::nullopt;
  if (!found) {
    call_on_cpu("aten::linalg_lstsq", "out", self, b, rcond, driver, solution, residuals, rank,
                singular_values);
    return {solution, residuals, rank, singular_values};
  }

  const at::Tensor x = unbatched(found->solution, batch);
  give(sides.dim() > b.dim() ? x.squeeze(-1) : x, solution, "solution");
  const int64_t columns = self.size(-1);
  const bool has_values = kind == Driver::SingularValues;
  const bool has_residuals =
      self.size(-2) > columns &&
      (kind == Driver::FullRank || (has_values && found->rank.eq(columns).all().item().toBool()));
  const at::Tensor no_values = found->singular_values.new_empty(0);
  give(has_residuals ? unbatched(found->leftover.abs().square_().sum(1), batch) : no_values,
       residuals, "residuals");
  give(kind != Driver::FullRank ? once_for_each(self, unbatched(found->rank, batch))
                                : found->rank.new_empty(0),
       rank, "rank");
  give(has_values ? once_for_each(self, unbatched(found->singular_values, batch)) : no_values,
       singular_values, "singular_values");
  return {solution, residuals, rank, singular_values};
}

}  // namespace torch_vk::ops
