// Copies and casts within a device, between devices, and to and from the host.

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_local_scalar_dense.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/DeviceGuard.h>

#include "backend/argument_checks.h"
#include "backend/fallback_policy.h"
#include "backend/overlap.h"
#include "backend/transfer.h"
#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/float8.h"
#include "engines/index/indexing.h"
#include "generated/tensor.h"
#include "kernel/dtypes.h"
#include "ops/tensor/transpose.h"

namespace torch_vk::ops {
namespace {

bool same_encoding(const at::Tensor& a, const at::Tensor& b) {
  return a.scalar_type() == b.scalar_type() && a.is_conj() == b.is_conj() &&
         a.is_neg() == b.is_neg();
}

bool same_dense_layout(const at::Tensor& a, const at::Tensor& b) {
  return a.sizes() == b.sizes() && a.is_non_overlapping_and_dense() &&
         (a.strides() == b.strides() || (a.is_contiguous() && b.is_contiguous()));
}

/// A dense tensor on `device` that holds values the way `encoding` does, laid out like `layout`.
at::Tensor stand_in(const at::Tensor& layout, const at::Tensor& encoding, at::Device device) {
  at::Tensor result = at::empty_like(layout, encoding.options().device(device));
  result._set_conj(encoding.is_conj());
  result._set_neg(encoding.is_neg());
  return result;
}

/// The same memory as integers, which kernels move without knowing the dtype.
at::Tensor as_bits(const at::Tensor& tensor) {
  const int64_t width = std::min<int64_t>(tensor.element_size(), 8);
  const int64_t words = tensor.element_size() / width;
  const at::ScalarType dtype =
      width == 1 ? at::kByte : (width == 2 ? at::kShort : (width == 4 ? at::kInt : at::kLong));
  at::DimVector sizes(tensor.sizes());
  at::DimVector strides(tensor.strides());
  for (int64_t& stride : strides) {
    stride *= words;
  }
  sizes.push_back(words);
  strides.push_back(1);
  return at::empty({0}, tensor.options().dtype(dtype))
      .set_(tensor.storage(), tensor.storage_offset() * words, sizes, strides);
}

void copy_with_kernel(const at::Tensor& source, const at::Tensor& target) {
  const at::TensorIterator iter = iterate({target}, {source});
  if (has_shared_elements(target)) {
    copy_in_order(iter);
  } else if (!try_transposing(iter)) {
    elementwise(iter, widened(source.scalar_type()), "op_identity");
  }
}

void copy_within_device(const at::Tensor& source, const at::Tensor& target) {
  const c10::DeviceGuard guard(target.device());
  if (is_computable(source.scalar_type()) && is_computable(target.scalar_type())) {
    copy_with_kernel(source, target);
  } else if (same_encoding(source, target)) {
    copy_with_kernel(as_bits(source), as_bits(target));
  } else if (!try_casting_float8(source, target)) {
    const at::Tensor converted = stand_in(target, target, at::kCPU).copy_(source);
    count_fallback("aten::copy_", FallbackReason::NoKernel);
    target.copy_(converted);
  }
}

/// Both sides have the same encoding and dense layout.
void move_bytes(const at::Tensor& source, const at::Tensor& target, bool non_blocking) {
  const auto address = [](const at::Tensor& tensor) { return View(tensor).address; };
  if (source.is_cpu()) {
    upload(source.const_data_ptr(), address(target), target.nbytes(), non_blocking);
  } else if (target.is_cpu()) {
    download(address(source), target.mutable_data_ptr(), target.nbytes(), non_blocking);
  } else {
    copy_bytes(address(source), address(target), target.nbytes());
  }
}

/// Only dense bytes cross the bus. Each side rearranges its own, and the host does any cast.
void copy_between_devices(const at::Tensor& source, const at::Tensor& target, bool non_blocking) {
  if (same_encoding(source, target) && same_dense_layout(target, source)) {
    move_bytes(source, target, non_blocking);
    return;
  }
  if (source.is_cpu()) {
    await_transfers(source.const_data_ptr(), gpu::Use::Read);
  } else if (target.is_cpu()) {
    await_transfers(target.const_data_ptr(), gpu::Use::Update);
  }
  const at::Tensor& encoding = source.is_cpu() ? target : source;
  const at::Tensor arrived =
      same_encoding(encoding, target) && target.is_non_overlapping_and_dense()
          ? target
          : stand_in(target, encoding, target.device());
  const bool ready = same_encoding(source, arrived) && same_dense_layout(arrived, source);
  move_bytes(ready ? source : stand_in(arrived, encoding, source.device()).copy_(source), arrived,
             non_blocking && arrived.is_same(target));
  if (!arrived.is_same(target)) {
    target.copy_(arrived);
  }
}

}  // namespace

at::Tensor _copy_from(const at::Tensor& self, const at::Tensor& dst, bool non_blocking) {
  at::assert_no_internal_overlap(dst);
  const at::Tensor source = self.sizes() == dst.sizes() ? self : self.expand(dst.sizes());
  if (dst.numel() == 0) {
    return dst;
  }
  if (source.device() == dst.device()) {
    copy_within_device(needs_snapshot(self, dst, OnOverlap::Pointwise) ? snapshot(source) : source,
                       dst);
  } else if (source.is_cpu() || dst.is_cpu() || source.device().type() == dst.device().type()) {
    copy_between_devices(source, dst, non_blocking);
  } else {
    dst.copy_(source.cpu());
  }
  return dst;
}

at::Scalar _local_scalar_dense(const at::Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "_local_scalar_dense(): Empty tensor not supported");
  const at::Tensor host = at::empty({}, self.scalar_type());
  download(View(self).address, host.mutable_data_ptr(), host.nbytes());
  return at::_local_scalar_dense(host);
}

at::Tensor narrow_copy(const at::Tensor& self, int64_t dim, int64_t start, int64_t length) {
  TORCH_CHECK(self.dim() > 0, "narrow() cannot be applied to a 0-dim tensor.");
  TORCH_CHECK(dim < self.dim(), "narrow_copy: no dimension ", dim);
  return self.narrow(dim, start, length).clone(at::MemoryFormat::Contiguous);
}

at::Tensor& narrow_copy_out(const at::Tensor& self, int64_t dim, int64_t start, int64_t length,
                            at::Tensor& out) {
  return copy_result(ops::narrow_copy(self, dim, start, length), out);
}

}  // namespace torch_vk::ops
