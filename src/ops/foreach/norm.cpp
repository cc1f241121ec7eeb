// The norms of many tensors in a few launches, for gradient clipping.

#include <ATen/OpMathType.h>
#include <ATen/ops/_foreach_norm_native.h>
#include <ATen/ops/linalg_vector_norm.h>

#include "backend/allocator.h"
#include "engines/elementwise/lists.h"
#include "generated/foreach.h"

namespace torch_vk::ops {

std::vector<at::Tensor> _foreach_norm_Scalar(at::TensorList self, const at::Scalar& ord,
                                             std::optional<at::ScalarType> dtype) {
  const Columns columns{{{self}}};
  if (!ord.equal(2) || !can_run_together(columns) ||
      dtype.value_or(self[0].scalar_type()) != self[0].scalar_type()) {
    return at::native::foreach_tensor_norm_slow(self, ord, dtype);
  }
  int64_t most_chunks = 0;
  for (const at::Tensor& tensor : self) {
    most_chunks = std::max(most_chunks, count_chunks(tensor));
  }
  // A row of norms for each tensor. Rows are short: a norm stands for thousands of elements.
  const at::ScalarType type = self[0].scalar_type();
  const at::Tensor of_chunks =
      allocate_tensor({std::ssize(self), most_chunks}, at::toOpMathType(type)).zero_();
  Launch kernel("ops/foreach/squares.comp", type);
  kernel.output("norms", of_chunks, Describe::Strides);
  run_over_rows(kernel, columns,
                [](Launch& /*launch*/, size_t row) { return static_cast<int64_t>(row); });
  const at::Tensor norms = at::linalg_vector_norm(of_chunks, 2, 1).to(type);

  std::vector<at::Tensor> results;
  results.reserve(self.size());
  for (int64_t row = 0; row < std::ssize(self); ++row) {
    results.push_back(norms.select(0, row));
  }
  return results;
}

}  // namespace torch_vk::ops
