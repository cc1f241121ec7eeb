#include "ops/linalg/blocks.h"

#include <ATen/ops/linalg_vector_norm.h>
#include <c10/util/accumulate.h>

#include <cmath>
#include <limits>

#include "backend/allocator.h"
#include "engines/elementwise/elementwise.h"
#include "engines/matrix/gemm.h"

namespace torch_vk::ops {
namespace {

constexpr double kMaxNorm = std::numeric_limits<double>::infinity();

constexpr FaultKind kBadPivot{FaultKind::Raises::RuntimeError,
                              "pivots must be between 1 and {limit}, as lu_factor gives them, but "
                              "got {value}"};

at::DimVector batch_shape(at::IntArrayRef sizes, int64_t rank) {
  at::DimVector shape(sizes.end() - rank, sizes.end());
  shape.insert(shape.begin(), c10::multiply_integers(sizes.begin(), sizes.end() - rank));
  return shape;
}

}  // namespace

bool has_lapack(at::ScalarType dtype) {
  const at::ScalarType real = c10::toRealValueType(dtype);
  return real == at::kFloat || real == at::kDouble;
}

void check_has_lapack(const char* name, at::ScalarType dtype) {
  TORCH_CHECK_NOT_IMPLEMENTED(has_lapack(dtype), '"', name, "\" not implemented for '", dtype, "'");
}

at::Tensor as_batch(const at::Tensor& tensor, int64_t rank) {
  return tensor.view(batch_shape(tensor.sizes(), rank));
}

at::Tensor as_batch_like(const at::Tensor& tensor, const at::Tensor& like, int64_t rank) {
  at::DimVector shape(like.sizes().begin(), like.sizes().end() - 2);
  shape.append(tensor.sizes().end() - rank, tensor.sizes().end());
  return tensor.expand(shape).reshape(batch_shape(shape, rank));
}

at::Tensor allocate_column_major(at::IntArrayRef sizes, at::ScalarType dtype) {
  return allocate_strided_tensor(sizes, {sizes[1] * sizes[2], 1, sizes[1]}, dtype);
}

View rows_of(const View& matrices, int64_t first, std::optional<int64_t> end) {
  return matrices.narrow(1, first, end.value_or(matrices.sizes[1]) - first);
}

View columns_of(const View& matrices, int64_t first, std::optional<int64_t> end) {
  return matrices.narrow(2, first, end.value_or(matrices.sizes[2]) - first);
}

View conjugate_of(View matrices) {
  matrices.conjugate ^= at::isComplexType(matrices.dtype);
  return matrices;
}

View adjoint_of(const View& matrices) { return conjugate_of(matrices.transpose(1, 2)); }

Blocks::Blocks(const View& matrices, int64_t cut)
    : top_left(columns_of(rows_of(matrices, 0, cut), 0, cut)),
      top_right(columns_of(rows_of(matrices, 0, cut), cut)),
      bottom_left(columns_of(rows_of(matrices, cut), 0, cut)),
      bottom_right(columns_of(rows_of(matrices, cut), cut)) {}

int64_t values_in(int64_t words, at::ScalarType dtype) {
  return std::max<int64_t>(1, 4 * words / static_cast<int64_t>(c10::elementSize(dtype)));
}

Teams teams_of(int64_t count, int64_t size, int64_t workgroup_size) {
  return {count, size, /*strided=*/false, /*share=*/1, workgroup_size};
}

void run_teams(Launch& launch, const Teams& teams, int64_t terms) {
  teams.bind(launch);
  launch.run_workgroups(teams.workgroups(), teams.workgroup_size(), {terms});
}

at::Tensor product_of(const View& left, const View& right) {
  at::Tensor result = allocate_tensor({left.sizes[0], left.sizes[1], right.sizes[2]}, left.dtype);
  gemm({.a = left, .b = right.transpose(1, 2), .epilogue = {.result = result}});
  return result;
}

void subtract_product(const View& target, const View& left, const View& right) {
  gemm({.a = left,
        .b = right.transpose(1, 2),
        .epilogue = {.result = target, .addend = target, .alpha = -1}});
}

void swap_rows(const View& a, const View& pivots, int64_t first_row, int64_t base, bool backwards) {
  constexpr int64_t kColumns = 4;
  constexpr int64_t kMostSwaps = kWorkgroupSize / 2;
  const int64_t groups = ceil_div(a.sizes[2], kColumns);
  const int64_t launches = ceil_div(pivots.sizes[1], kMostSwaps);
  for (int64_t done = 0; done < launches; ++done) {
    const int64_t first = (backwards ? launches - 1 - done : done) * kMostSwaps;
    const int64_t count = std::min(kMostSwaps, pivots.sizes[1] - first);
    Launch launch("ops/linalg/swap_rows.comp", a.dtype);
    launch.define("BACKWARDS", static_cast<int64_t>(backwards))
        .define("COLUMNS", kColumns)
        .output("a", a)
        .input("pivots", pivots.narrow(1, first, count))
        .index("first_row", first_row + first)
        .index("base", base)
        .divisors("groups", groups)
        .may_fault(kBadPivot);
    run_teams(launch, teams_of(a.sizes[0] * groups, 2 * count),
              a.sizes[0] * groups * count * count);
  }
}

void set_identity(const at::Tensor& matrices) { matrices.zero_().diagonal(0, -2, -1).fill_(1); }

at::Tensor scale_of(const at::Tensor& tensor, at::IntArrayRef dims) {
  at::Tensor scale = at::linalg_vector_norm(tensor, kMaxNorm, dims, /*keepdim=*/true);
  elementwise(iterate({scale}, {scale}), scale.scalar_type(), {"exact_scale", kLinalgFormulas});
  return scale;
}

bool is_all_finite(const at::Tensor& tensor) {
  return tensor.numel() == 0 ||
         std::isfinite(at::linalg_vector_norm(tensor, kMaxNorm).item().toDouble());
}

}  // namespace torch_vk::ops
