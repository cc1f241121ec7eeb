// The indexing operators that PyTorch hands over as an iterator: tensor[indices] and its kin.

#include <ATen/native/IndexKernel.h>
#include <ATen/native/TensorAdvancedIndexing.h>
#include <ATen/ops/_index_put_impl_native.h>
#include <ATen/ops/index_meta.h>
#include <ATen/ops/index_native.h>

#include <algorithm>

#include "backend/allocator.h"
#include "backend/overlap.h"
#include "backend/structured.h"
#include "engines/elementwise/elementwise.h"
#include "engines/index/indexing.h"
#include "generated/index.h"
#include "ops/index/masked.h"

namespace torch_vk::ops {
namespace {

using Indices = c10::List<std::optional<at::Tensor>>;

/// Folds several index tensors into one of element offsets, which is -1 where any is out of range.
at::Tensor fold_indices(const at::TensorIteratorBase& iter, at::IntArrayRef sizes,
                        at::IntArrayRef byte_strides) {
  const at::Tensor offsets = allocate_tensor(iter.tensor(2).sizes(), at::kLong);
  const auto stride = [&](size_t axis) { return byte_strides[axis] / iter.element_size(0); };
  const auto pair = iterate({offsets}, {iter.tensor(2), iter.tensor(3)});
  Elementwise(pair, at::kLong, {"join_axes", "ops/index/checks.glsl"})
      .may_fault(kIndexError)
      .evaluate({sizes[0], stride(0), sizes[1], stride(1)});
  for (size_t axis = 2; axis < sizes.size(); ++axis) {
    const auto fold = iterate({offsets}, {offsets, iter.tensor(2 + static_cast<int64_t>(axis))});
    Elementwise(fold, at::kLong, {"add_axis", "ops/index/checks.glsl"})
        .may_fault(kIndexError)
        .evaluate({sizes[axis], stride(axis)});
  }
  return offsets;
}

/// The iterator's operands are the target, the source and the indices. `use` gets the Indexing
/// of the one that is the table, and a view of the other.
template <typename Use>
void with_indexing(const at::TensorIteratorBase& iter, int table, at::IntArrayRef sizes,
                   at::IntArrayRef byte_strides, const Use& use) {
  if (iter.numel() == 0) {
    return;
  }
  const int64_t element_size = iter.element_size(table);
  if (sizes.size() == 1) {
    const IndexedAxis axis{sizes[0], byte_strides[0] / element_size, true, kIndexError};
    use(Indexing{indexed_operand(iter, table), indexed_operand(iter, 2), axis},
        indexed_operand(iter, 1 - table));
    return;
  }
  int64_t span = 1;
  View whole = iter.tensor(table);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    span += (sizes[axis] - 1) * byte_strides[axis] / element_size;
    whole.sizes.push_back(sizes[axis]);
    whole.strides.push_back(byte_strides[axis] / element_size);
  }
  const at::Tensor offsets = fold_indices(iter, sizes, byte_strides);
  const at::IntArrayRef shape = iter.tensor(table).sizes();
  use(Indexing{iter.tensor(table),
               View(offsets).expand(shape),
               {span, 1, false, kIndexError},
               /*known_disjoint=*/!overlaps_itself(whole.sizes, whole.strides)},
      View(iter.tensor(1 - table)).expand(shape));
}

void index(at::TensorIteratorBase& iter, at::IntArrayRef sizes, at::IntArrayRef byte_strides) {
  with_indexing(iter, 1, sizes, byte_strides,
                [](const Indexing& indexing, const View& values) { indexing.gather(values); });
}

auto writer(bool accumulate) {
  return [accumulate](const Indexing& indexing, const View& values) {
    indexing.scatter(values, accumulate ? Combine::Add : Combine::Replace);
  };
}

void index_put(at::TensorIterator& iter, at::IntArrayRef sizes, at::IntArrayRef byte_strides,
               bool accumulate) {
  with_indexing(iter, 0, sizes, byte_strides, writer(accumulate));
}

/// Accumulating calls may arrive without an iterator. That of self[indices] serves, run backwards.
void index_put_unprepared(at::Tensor& self, const Indices& indices, const at::Tensor& values,
                          bool accumulate, bool /*unsafe*/) {
  TORCH_CHECK(values.scalar_type() == self.scalar_type(),
              "Index put requires the source and destination dtypes match, got ",
              self.scalar_type(), " for the destination and ", values.scalar_type(),
              " for the source.");
  Structured<at::meta::structured_index_Tensor, 1> lookup(Form::Functional);
  const auto indexed = lookup.meta(self, indices);
  lookup.maybe_get_output(0).copy_(values);
  with_indexing(lookup, 1, indexed.sizes, indexed.strides, writer(accumulate));
}

void index_fill(at::TensorIterator& iter, int64_t /*dim*/, int64_t size, int64_t stride,
                const at::Scalar& value) {
  Indexing{indexed_operand(iter, 0), indexed_operand(iter, 1), {size, stride, true, kIndexError}}
      .scatter_value(value);
}

void index_copy(at::TensorIterator& iter, int64_t /*dim*/, int64_t size, int64_t stride) {
  Indexing{indexed_operand(iter, 0), indexed_operand(iter, 1), {size, stride, false, kIndexError}}
      .scatter(indexed_operand(iter, 2));
}

/// Indexes a contiguous tensor as if it were a vector. The iterator's second operand is the index.
Indexing flat_indexing(const at::TensorIteratorBase& iter, const at::Tensor& table) {
  const View index = indexed_operand(iter, 1);
  return {View(table).restride(index.sizes, View::Extents(index.rank(), 0)),
          index,
          {table.numel(), 1, true, kIndexError}};
}

void take(at::TensorIterator& iter, const at::TensorBase& input) {
  const at::Tensor table = at::Tensor(input).contiguous();
  flat_indexing(iter, table).gather(indexed_operand(iter, 0));
}

void put(at::TensorIterator& iter, const at::TensorBase& self, bool accumulate) {
  check_no_shared_elements(at::Tensor(self));
  const at::Tensor table = at::Tensor(self).contiguous();
  writer(accumulate)(flat_indexing(iter, table), indexed_operand(iter, 0));
  if (!self.is_contiguous()) {
    at::Tensor(self).copy_(table);
  }
}

/// PyTorch has already turned the output's strides around.
void flip(at::TensorIterator& iter, bool /*quantized*/) {
  elementwise(iter, iter.dtype(), "op_flip");
}

bool is_one_mask(const Indices& indices) {
  int64_t given = 0;
  int64_t masks = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (const auto index = indices.get(i); index && index->defined()) {
      ++given;
      masks += static_cast<int64_t>(index->scalar_type() == at::kBool ||
                                    index->scalar_type() == at::kByte);
    }
  }
  return given == 1 && masks == 1;
}

/// The only index, if it is a mask that chooses single elements. Those need no coordinates.
at::Tensor element_mask(const at::Tensor& self, const Indices& indices) {
  const at::Tensor mask =
      indices.size() == 1 ? indices.get(0).value_or(at::Tensor()) : at::Tensor();
  const bool fits = mask.defined() && mask.scalar_type() == at::kBool && self.dim() > 0 &&
                    mask.device() == self.device() && mask.sizes() == self.sizes();
  return fits ? mask : at::Tensor();
}

/// self[mask] = values, if there is one value for each selected element.
bool put_by_mask(const at::Tensor& self, const at::Tensor& mask, const at::Tensor& values,
                 bool accumulate) {
  if (!mask.defined() || values.dim() != 1 || values.numel() < 2 ||
      values.scalar_type() != self.scalar_type() || values.device() != self.device() ||
      !self.is_non_overlapping_and_dense()) {
    return false;
  }
  const Compaction selected(mask);
  if (selected.count() != values.numel()) {
    return false;
  }
  unpack_into(self, selected, values, accumulate);
  return true;
}

template <typename... Out>
at::Tensor look_up(const at::Tensor& self, const Indices& indices, Form form, const Out&... out) {
  Structured<at::native::structured_index_out, 1> lookup(form, out...);
  const auto indexed = lookup.meta(self, at::IOptTensorListRef(indices));
  lookup.impl(self, indexed.sizes, indexed.strides, lookup.maybe_get_output(0));
  return lookup.finish(0);
}

}  // namespace

at::Tensor index_Tensor(const at::Tensor& self, const Indices& indices) {
  const at::Tensor mask = element_mask(self, indices);
  return mask.defined() ? ops::masked_select(self, mask) : look_up(self, indices, Form::Functional);
}

at::Tensor& index_Tensor_out(const at::Tensor& self, const Indices& indices, at::Tensor& out) {
  look_up(self, indices, Form::Out, out);
  return out;
}

at::Tensor& _index_put_impl_(at::Tensor& self, const Indices& indices, const at::Tensor& values,
                             bool accumulate, bool unsafe) {
  // The CPU turns x[mask] = x[0] and x[x] = False into masked_fill_, which allows them.
  const bool fills = !accumulate && values.numel() == 1 && is_one_mask(indices);
  const bool copies_indices =
      needs_snapshot(indices, self, fills ? OnOverlap::RefusePartial : OnOverlap::Refuse);
  // PyTorch takes that route, which also checks and casts the value, only for one on the host.
  const at::Tensor source =
      fills && values.scalar_type() != self.scalar_type()
          ? values.cpu()
          : safe_input(values, self, fills ? OnOverlap::Copy : OnOverlap::Refuse);
  const Indices chosen = copies_indices ? snapshot(indices) : indices;
  if (put_by_mask(self, element_mask(self, chosen), source, accumulate)) {
    return self;
  }
  return at::native::_index_put_impl_(self, chosen, source, accumulate, unsafe);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(index_stub, torch_vk::ops::index)
REGISTER_PRIVATEUSE1_DISPATCH(index_put_stub, torch_vk::ops::index_put)
REGISTER_PRIVATEUSE1_DISPATCH(index_put_with_sort_stub, torch_vk::ops::index_put_unprepared)
REGISTER_PRIVATEUSE1_DISPATCH(index_fill_stub, torch_vk::ops::index_fill)
REGISTER_PRIVATEUSE1_DISPATCH(index_copy_stub, torch_vk::ops::index_copy)
REGISTER_PRIVATEUSE1_DISPATCH(take_stub, torch_vk::ops::take)
REGISTER_PRIVATEUSE1_DISPATCH(put_stub, torch_vk::ops::put)
REGISTER_PRIVATEUSE1_DISPATCH(flip_stub, torch_vk::ops::flip)
}  // namespace at::native
