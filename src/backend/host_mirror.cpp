#include "backend/host_mirror.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <c10/core/CPUAllocator.h>

#include "backend/sparse_tensors.h"
#include "backend/transfer.h"
#include "gpu/registry.h"
#include "kernel/fault.h"
#include "kernel/view.h"

namespace torch_vk {
namespace {

bool is_plain(const at::Tensor& tensor) { return !is_sparse(tensor) && !tensor.is_quantized(); }

}  // namespace

void HostMirror::announce(const at::Tensor& tensor) {
  if (tensor.numel() == 0 || !is_plain(tensor)) {
    return;
  }
  check_on_device(tensor);
  constexpr int64_t kWidestElement = 16;  // the start stays aligned for every dtype
  const int64_t begin = tensor.storage_offset() * tensor.element_size();
  const size_t end = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(),
                                                      tensor.itemsize(), tensor.storage_offset());
  Span& span = spans_[tensor.storage().unsafeGetStorageImpl()];
  ++span.tensors;
  span.begin = std::min(span.begin, begin / kWidestElement * kWidestElement);
  span.end = std::max(span.end, static_cast<int64_t>(end));
}

void HostMirror::fetch(const at::Tensor& tensor, Span& span) const {
  const gpu::Address start = reinterpret_cast<gpu::Address>(tensor.storage().data()) + span.begin;
  const int64_t bytes = span.end - span.begin;
  gpu::Device& device = gpu::device(tensor.device().index());
  if (in_place_ && device.capabilities().maps_tensors) {
    device.wait(device.flush());
    raise_if_failed(start, bytes);
    c10::DataPtr data(device.host_address(start), at::kCPU);
    span.shared = data.get();
    span.host =
        c10::Storage({}, bytes, std::move(data), c10::GetCPUAllocator(), /*resizable=*/true);
  } else {
    span.host = at::detail::empty_cpu({bytes}, at::kByte).storage();
    download(start, span.host.mutable_data(), bytes);
  }
}

const at::Tensor& HostMirror::copy_of(const at::Tensor& tensor) {
  at::Tensor& copy = copies_[tensor.unsafeGetTensorImpl()];
  if (copy.defined()) {
    return copy;
  }
  if (!is_plain(tensor)) {
    copy = tensor.cpu();
    if (is_sparse(copy)) {
      check_indices_in_range(copy);
    }
    return copy;
  }
  const at::ScalarType dtype = tensor.scalar_type();
  if (tensor.numel() == 0) {
    copy = at::detail::empty_strided_cpu(tensor.sizes(), tensor.strides(), dtype);
    return copy;
  }
  Span& span = spans_.at(tensor.storage().unsafeGetStorageImpl());
  if (!span.host) {
    fetch(tensor, span);
  }
  copy = at::detail::empty_cpu({0}, dtype);
  copy.set_(span.host, tensor.storage_offset() - span.begin / tensor.element_size(), tensor.sizes(),
            tensor.strides());
  copy._set_conj(tensor.is_conj());
  copy._set_neg(tensor.is_neg());
  return copy;
}

const at::Tensor& HostMirror::output_for(const at::Tensor& tensor) {
  const at::Tensor& copy = copy_of(tensor);
  if (!is_plain(copy) || copy.is_contiguous() ||
      at::has_internal_overlap(copy) == at::MemOverlap::Yes ||
      spans_.at(tensor.storage().unsafeGetStorageImpl()).tensors > 1) {
    return copy;
  }
  return copies_[tensor.unsafeGetTensorImpl()] = copy.contiguous();
}

void HostMirror::write_back(const at::Tensor& tensor) {
  at::Tensor copy = copy_of(tensor);
  at::Tensor target = tensor;
  if (is_sparse(tensor)) {
    replace_contents(target, copy.to(tensor.device()));
    return;
  }
  if (tensor.is_quantized() && copy.sizes() != tensor.sizes()) {
    const at::Tensor moved = copy.to(tensor.device());
    target.set_(moved.storage(), 0, moved.sizes(), moved.strides());
  }
  const auto span = spans_.find(tensor.storage().unsafeGetStorageImpl());
  if (span != spans_.end() && copy.storage().data() == span->second.shared) {
    if (copy.sizes() == tensor.sizes() && copy.strides() == tensor.strides()) {
      return;
    }
    copy = copy.clone();  // resizing the original may free these bytes
  }
  if (copy.sizes() != tensor.sizes()) {
    tensor.resize_(copy.sizes());
    if (copy.is_non_overlapping_and_dense()) {
      tensor.as_strided_(copy.sizes(), copy.strides());
    }
  }
  // The CPU has accepted any expanded dimension, and one element of it holds the result.
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.stride(dim) == 0 && tensor.size(dim) > 1) {
      target = target.narrow(dim, 0, 1);
      copy = copy.narrow(dim, 0, 1);
    }
  }
  target.copy_(copy);
}

}  // namespace torch_vk
