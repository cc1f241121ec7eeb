// The products of a mixture of experts: one launch, whatever the groups, and no wait for them.

#include <algorithm>
#include <array>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/matrix/gemm.h"
#include "generated/matrix.h"

namespace torch_vk::ops {
namespace {

/// The CPU's checks, but for that of strides: any will do.
void check_grouped_operands(const at::Tensor& left, const at::Tensor& right, const View& offsets) {
  const at::ScalarType dtype = left.scalar_type();
  TORCH_CHECK(dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16,
              "grouped_mm: expected float32, float16 or bfloat16, but got ", dtype);
  check_dtype(right, dtype);
  TORCH_CHECK(std::min(left.dim(), right.dim()) >= 2 && std::max(left.dim(), right.dim()) <= 3,
              "grouped_mm: expected operands of 2 or 3 dimensions, but got ", left.sizes(), " and ",
              right.sizes());
  TORCH_CHECK((left.dim() == 2 && right.dim() == 2) || left.size(-1) == right.size(-2),
              "grouped_mm: shapes ", left.sizes(), " and ", right.sizes(), " cannot be multiplied");
  TORCH_CHECK(offsets.defined() == (left.dim() == 2 || right.dim() == 2),
              "grouped_mm: offsets must be given if, and only if, an operand has 2 dimensions");
  TORCH_CHECK(!offsets.defined() || (offsets.rank() == 1 && offsets.dtype == at::kInt),
              "grouped_mm: offsets must be a vector of int32");
  const int64_t groups = offsets.defined() ? offsets.sizes[0] : left.size(0);
  for (const at::Tensor* operand : {&left, &right}) {
    TORCH_CHECK(operand->dim() == 2 || operand->size(0) == groups, "grouped_mm: expected ", groups,
                " matrices, but got ", operand->sizes());
  }
}

}  // namespace

at::Tensor _grouped_mm(const at::Tensor& self, const at::Tensor& mat2,
                       const std::optional<at::Tensor>& offs, const std::optional<at::Tensor>& bias,
                       std::optional<at::ScalarType> out_dtype) {
  const View offsets(offs);
  const at::ScalarType dtype = self.scalar_type();
  check_grouped_operands(self, mat2, offsets);
  TORCH_CHECK(!View(bias).defined(), "grouped_mm: a bias is not supported");
  TORCH_CHECK(out_dtype.value_or(dtype) == dtype, "grouped_mm: out_dtype must be ", dtype);

  const int64_t groups = offsets.defined() ? offsets.sizes[0] : self.size(0);
  const bool is_batch = self.dim() == mat2.dim();
  const std::array sizes{groups, self.size(-2), mat2.size(-1)};
  at::Tensor out = allocate_tensor(at::IntArrayRef(sizes).slice(is_batch ? 0 : 1), dtype);
  if (groups == 0 || self.numel() == 0 || mat2.numel() == 0) {
    return out.zero_();
  }

  // Two matrices need only both hold what the offsets reach.
  const int64_t depth = std::min(self.size(-1), mat2.size(-2));
  Gemm product{.a = View(self).with_rank(3).narrow(2, 0, depth),
               .b = View(mat2).with_rank(3).transpose(1, 2).narrow(2, 0, depth),
               .epilogue = {.result = View(out).with_rank(3)},
               .allow_bf16x3 = allows_bf16x3(dtype, at::Float32Op::MATMUL)};
  if (offsets.defined()) {
    product.groups = Groups{is_batch ? Groups::Of::Depth : Groups::Of::Rows, offsets};
  }
  if (self.dim() > mat2.dim()) {  // Groups of columns are groups of the transpose's rows.
    std::swap(product.a, product.b);
    product.epilogue.result = product.epilogue.result.transpose(1, 2);
  }
  gemm(product);
  return out;
}

}  // namespace torch_vk::ops
