// Indexing along one dimension: gather, scatter, index_select, index_add and index_reduce.

#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <ATen/native/TensorAdvancedIndexing.h>

#include <limits>

#include "backend/allocator.h"
#include "engines/index/count.h"
#include "engines/index/indexing.h"
#include "generated/index.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

using at::native::ReductionType;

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

/// A mean starts as a sum.
Combine combine_for(ReductionType reduction) {
  switch (reduction) {
    case ReductionType::PROD:
      return Combine::Multiply;
    case ReductionType::MAX:
      return Combine::Max;
    case ReductionType::MIN:
      return Combine::Min;
    default:
      return Combine::Add;
  }
}

void check_reducible(const at::Tensor& self, ReductionType reduction) {
  TORCH_CHECK_NOT_IMPLEMENTED(reduction != ReductionType::MEAN || self.scalar_type() != at::kBool,
                              "a mean is not implemented for Bool");
}

void scatter_reduce(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                    const at::Tensor& source, const ReductionType& reduction) {
  check_reducible(self, reduction);
  index_along(self, dim, index, kIndexRuntimeError)
      .scatter_atomically(cropped(source, index), combine_for(reduction));
}

void scatter_reduce_value(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                          const at::Scalar& value, const ReductionType& reduction) {
  scatter_reduce(self, dim, index,
                 self.new_full({}, checked_cast(value, self.scalar_type())).expand(index.sizes()),
                 reduction);
}

void scatter_add(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                 const at::Tensor& source) {
  scatter_reduce(self, dim, index, source, ReductionType::SUM);
}

/// Turns the sums of index_reduce into means.
void divide_by_counts(const at::Tensor& sums, int64_t dim, const at::Tensor& index,
                      bool include_self) {
  const at::Tensor rows = sums.dim() > 0 ? sums.movedim(dim, -1) : sums.view({1});
  const at::Tensor counts = count_indices(index, rows.size(-1));
  include_self ? counts.add_(1) : counts.clamp_min_(1);
  at::isIntegralType(sums.scalar_type(), /*includeBool=*/true) ? rows.div_(counts, "floor")
                                                               : rows.div_(counts);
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
  at::DimVector sizes(self.sizes());
  if (self.dim() > 0) {
    sizes[dim] = index.numel();
  }
  at::native::resize_output(out, sizes);
  const View values = View(out).with_rank(1);
  // The CPU's exception class depends on the path that it takes.
  const FaultKind& fault = dim == 1 && out.is_contiguous() ? kIndexRuntimeError : kIndexError;
  index_along(self, dim, spread_indices(index, dim, values), fault).gather(values);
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
  add_slices(out, c10::maybe_wrap_dim(dim, self.dim()), index, source,
             checked_cast(alpha, out.scalar_type()),
             self.dim() > 1 ? kIndexRuntimeError : kIndexError);
}

void index_reduce_out(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                      const at::Tensor& source, std::string_view reduce, bool include_self,
                      const at::Tensor& out) {
  const ReductionType reduction = at::native::get_reduction_enum(reduce);
  check_reducible(self, reduction);
  const Combine combine = combine_for(reduction);
  dim = c10::maybe_wrap_dim(dim, self.dim());
  if (!out.is_same(self)) {
    out.copy_(self);
  }
  const View values = View(source).with_rank(1);
  const Indexing indexing = index_along(out, dim, spread_indices(index, dim, values), kIndexError);
  if (!include_self) {
    // A maximum or minimum can start from any value that is scattered to it.
    combine >= Combine::Max ? indexing.scatter(values)
                            : indexing.scatter_value(combine == Combine::Multiply ? 1 : 0);
  }
  indexing.scatter_atomically(values, combine);
  if (reduction == ReductionType::MEAN) {
    divide_by_counts(out, dim, index, include_self);
  }
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(gather_stub, torch_vk::ops::gather)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_stub, torch_vk::ops::scatter)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_fill_stub, torch_vk::ops::scatter_fill)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_add_stub, torch_vk::ops::scatter_add)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_reduce_stub, torch_vk::ops::scatter_reduce)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_reduce_two_stub, torch_vk::ops::scatter_reduce)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_scalar_reduce_stub, torch_vk::ops::scatter_reduce_value)
}  // namespace at::native
