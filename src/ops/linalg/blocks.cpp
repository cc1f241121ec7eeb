#include "ops/linalg/blocks.h"

#include <ATen/ops/linalg_vector_norm.h>
#include <c10/util/accumulate.h>

#include <bit>
#include <limits>

#include "backend/allocator.h"
#include "engines/elementwise/elementwise.h"
#include "engines/matrix/gemm.h"

namespace torch_vk::ops {
namespace {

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

Blocks::Blocks(const at::Tensor& matrix, int64_t cut)
    : top_left(matrix.slice(1, 0, cut).slice(2, 0, cut)),
      top_right(matrix.slice(1, 0, cut).slice(2, cut)),
      bottom_left(matrix.slice(1, cut).slice(2, 0, cut)),
      bottom_right(matrix.slice(1, cut).slice(2, cut)) {}

void run_on_panels(Launch& launch, const at::Tensor& a) {
  const auto members = static_cast<uint64_t>(std::min(a.size(1), kWorkgroupSize));
  const auto shift = static_cast<int64_t>(std::bit_width(members - 1));
  launch.output("a", a)
      .define("TEAMS_INTERLEAVED", 0)
      .scalar("team_shift", shift, at::kInt)
      .run_workgroups(ceil_div(a.size(0), kWorkgroupSize >> shift), kWorkgroupSize,
                      {a.numel() * a.size(2)});
}

at::Tensor product_of(const at::Tensor& left, const at::Tensor& right) {
  at::Tensor result =
      allocate_tensor({left.size(0), left.size(1), right.size(2)}, left.scalar_type());
  gemm({.a = left, .b = View(right).transpose(1, 2), .epilogue = {.result = result}});
  return result;
}

void subtract_product(const at::Tensor& target, const at::Tensor& left, const at::Tensor& right) {
  gemm({.a = left,
        .b = View(right).transpose(1, 2),
        .epilogue = {.result = target, .addend = target, .alpha = -1}});
}

void set_identity(const at::Tensor& matrices) { matrices.zero_().diagonal(0, -2, -1).fill_(1); }

at::Tensor scale_of(const at::Tensor& tensor, at::IntArrayRef dims) {
  at::Tensor scale = at::linalg_vector_norm(tensor, std::numeric_limits<double>::infinity(), dims,
                                            /*keepdim=*/true);
  elementwise(iterate({scale}, {scale}), scale.scalar_type(), {"exact_scale", kLinalgFormulas});
  return scale;
}

at::Tensor column_norms(const at::Tensor& matrices) {
  const at::Tensor scale = scale_of(matrices, 1);
  return at::linalg_vector_norm(matrices.div(scale), 2, 1, /*keepdim=*/true).mul_(scale);
}

}  // namespace torch_vk::ops
