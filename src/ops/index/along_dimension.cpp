// Indexing along one dimension: gather, scatter, index_select, index_add and embedding.

#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <ATen/native/TensorAdvancedIndexing.h>

#include "backend/allocator.h"
#include "backend/dtypes.h"
#include "generated/index.h"
#include "ops/index/indexing.h"

namespace torch_vk::ops {
namespace {

void check_index_dtype(const at::Tensor& index) {
  TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
              "Expected dtype int32 or int64 for index, but got ", index.scalar_type());
}

/// A vector of indices, laid along `dim` and repeated to the shape of `values`.
View spread(const at::Tensor& index, int64_t dim, const View& values) {
  return View(index).with_rank(dim + 1).with_rank(values.rank(), dim + 1).expand(values.sizes);
}

/// Scatter's source may be larger than its index, and the excess is ignored.
View cropped(const at::Tensor& source, const at::Tensor& index) {
  const View whole = View(source).with_rank(1);
  return whole.restride(View(index).with_rank(1).sizes, whole.strides);
}

void gather(const at::Tensor& result, const at::Tensor& self, int64_t dim,
            const at::Tensor& index) {
  index_along(self, dim, index, kIndexRuntimeError).gather(View(result).with_rank(1));
}

void scatter(const at::Tensor& self, int64_t dim, const at::Tensor& index,
             const at::Tensor& source) {
  index_along(self, dim, index, kIndexRuntimeError).scatter(cropped(source, index));
}

void scatter_fill(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                  const at::Scalar& value) {
  index_along(self, dim, index, kIndexRuntimeError).scatter_value(value);
}

void scatter_add(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                 const at::Tensor& source) {
  index_along(self, dim, index, kIndexRuntimeError).scatter_add(cropped(source, index));
}

void add_slices(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                const at::Tensor& source, const at::Scalar& alpha, const FaultKind& fault) {
  const View values = View(source).with_rank(1);
  index_along(table, dim, spread(index, dim, values), fault).scatter_add(values, alpha);
}

}  // namespace

at::Tensor& index_select_out(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                             at::Tensor& out) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK_INDEX(index.dim() <= 1, "index_select(): Index is supposed to be a vector");
  TORCH_CHECK_INDEX(self.dim() > 0 || index.numel() == 1,
                    "index_select(): Index to scalar can have only 1 value, got ", index.numel());
  check_index_dtype(index);
  TORCH_CHECK(self.scalar_type() == out.scalar_type(),
              "index_select(): self and result must have the same scalar type");
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  at::assert_no_overlap(out, index);
  at::DimVector sizes(self.sizes());
  if (self.dim() > 0) {
    sizes[dim] = index.numel();
  }
  at::native::resize_output(out, sizes);
  const View values = View(out).with_rank(1);
  // The CPU's exception class depends on the path that it takes.
  const FaultKind& fault = dim == 1 && out.is_contiguous() ? kIndexRuntimeError : kIndexError;
  index_along(self, dim, spread(index, dim, values), fault).gather(values);
  return out;
}

at::Tensor index_select(const at::Tensor& self, int64_t dim, const at::Tensor& index) {
  at::Tensor out = allocate_tensor({0}, self.scalar_type());
  return index_select_out(self, dim, index, out);
}

void index_add_out(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                   const at::Tensor& source, const at::Scalar& alpha, const at::Tensor& out) {
  if (!out.is_same(self)) {
    out.copy_(self);
  }
  add_slices(out, c10::maybe_wrap_dim(dim, self.dim()), index, source, alpha,
             self.dim() > 1 ? kIndexRuntimeError : kIndexError);
}

at::Tensor embedding_dense_backward(const at::Tensor& grad_output, const at::Tensor& indices,
                                    int64_t num_weights, int64_t padding_idx,
                                    bool scale_grad_by_freq) {
  check_index_dtype(indices);
  const int64_t width = grad_output.size(-1);
  const at::Tensor rows = indices.reshape({-1});
  // A frequent token's sum would stall in 16 bits.
  const at::ScalarType wide = widened(grad_output.scalar_type());
  const at::Tensor sums = allocate_tensor({num_weights, width}, wide).zero_();
  add_slices(sums, 0, rows, grad_output.reshape({rows.numel(), width}), 1, kIndexError);
  if (scale_grad_by_freq) {
    const at::Tensor counts = allocate_tensor({num_weights}, at::kInt).zero_();
    add_slices(counts, 0, rows, counts.new_ones({1}).expand(rows.sizes()), 1, kIndexError);
    sums.div_(counts.clamp_min_(1).unsqueeze(1));
  }
  if (padding_idx >= 0 && padding_idx < num_weights) {
    sums[padding_idx].zero_();
  }
  return sums.to(grad_output.scalar_type());
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(gather_stub, torch_vk::ops::gather)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_stub, torch_vk::ops::scatter)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_fill_stub, torch_vk::ops::scatter_fill)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_add_stub, torch_vk::ops::scatter_add)
}  // namespace at::native
