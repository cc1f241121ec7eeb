// Allocation, resizing, and pointing a tensor at other memory.

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/native/ResizeCommon.h>
#include <ATen/native/TensorFactories.h>

#include "backend/allocator.h"
#include "generated/tensor.h"
#include "kernel/current_device.h"

namespace torch_vk::ops {
namespace {

void check_options(std::optional<at::Layout> layout, std::optional<bool> pin_memory) {
  TORCH_CHECK_NOT_IMPLEMENTED(c10::layout_or_default(layout) == at::kStrided,
                              "vk has only dense tensors");
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
}

/// With deterministic algorithms PyTorch promises that fresh memory holds NaN.
bool fills_new_memory() {
  return at::globalContext().deterministicAlgorithms() &&
         at::globalContext().deterministicFillUninitializedMemory();
}

at::Tensor prepared(at::Tensor tensor) {
  if (fills_new_memory()) [[unlikely]] {
    at::native::fill_empty_deterministic_(tensor);
  }
  return tensor;
}

/// The storage grows first, so that a failure leaves the tensor as it was.
void reshape(const at::Tensor& self, at::IntArrayRef sizes, at::IntArrayRef strides,
             int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  const size_t bytes = at::detail::computeStorageNbytes(sizes, strides, self.itemsize(), offset);
  if (bytes > self.storage().nbytes()) {
    resize_storage(self.storage(), bytes);
  }
  self.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
}

}  // namespace

at::Tensor empty_memory_format(at::IntArrayRef size, std::optional<at::ScalarType> dtype,
                               std::optional<at::Layout> layout,
                               std::optional<at::Device> /*device*/, std::optional<bool> pin_memory,
                               std::optional<at::MemoryFormat> memory_format) {
  check_options(layout, pin_memory);
  return prepared(allocate_tensor(size, c10::dtype_or_default(dtype), memory_format));
}

at::Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef stride,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                         std::optional<at::Device> /*device*/, std::optional<bool> pin_memory) {
  check_options(layout, pin_memory);
  return prepared(allocate_strided_tensor(size, stride, c10::dtype_or_default(dtype)));
}

at::Tensor _efficientzerotensor(at::IntArrayRef size, std::optional<at::ScalarType> dtype,
                                std::optional<at::Layout> /*layout*/,
                                std::optional<at::Device> /*device*/,
                                std::optional<bool> /*pin_memory*/) {
  at::native::ZeroTensorAllocator no_memory(vk_device(current_index()));
  const c10::DispatchKeySet keys({c10::DispatchKey::PrivateUse1, c10::DispatchKey::ZeroTensor});
  return at::detail::empty_generic(size, &no_memory, keys, c10::dtype_or_default(dtype), {});
}

const at::Tensor& resize_(const at::Tensor& self, at::IntArrayRef size,
                          std::optional<at::MemoryFormat> memory_format) {
  TORCH_CHECK(memory_format != at::MemoryFormat::Preserve, "Unsupported memory format Preserve");
  const auto old_bytes = static_cast<int64_t>(self.storage().nbytes());
  if (self.sizes() != size) {
    reshape(self, size, c10::contiguous_strides(size), self.storage_offset());
  }
  if (memory_format) {
    self.unsafeGetTensorImpl()->empty_tensor_restride(*memory_format);
  }
  if (fills_new_memory()) [[unlikely]] {
    at::native::fill_resize_deterministic_(self, old_bytes);
  }
  return self;  // NOLINT(bugprone-return-const-ref-from-parameter): the schema says so
}

at::Tensor& set_(at::Tensor& self) {
  return self.set_(allocate_tensor({0}, at::kByte).storage(), 0, {0}, {});
}

at::Tensor& set_source_Storage_storage_offset(at::Tensor& self, at::Storage source,
                                              int64_t storage_offset, at::IntArrayRef size,
                                              at::IntArrayRef stride) {
  const at::IntArrayRef given = stride.empty() ? at::IntArrayRef() : stride;
  at::native::checkSetStorage(self, std::move(source), storage_offset, size, given);
  const at::DimVector contiguous = c10::contiguous_strides(size);
  reshape(self, size, stride.empty() ? at::IntArrayRef(contiguous) : stride, storage_offset);
  return self;
}

// All streams share one queue, whose order already protects reused memory.
void record_stream(at::Tensor& /*self*/, at::Stream /*stream*/) {}

}  // namespace torch_vk::ops
