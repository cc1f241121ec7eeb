#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

namespace torch_vk {

/// An uninitialised tensor on the current device, without a trip through the dispatcher.
at::Tensor allocate_tensor(at::IntArrayRef sizes, at::ScalarType dtype,
                           std::optional<at::MemoryFormat> format = std::nullopt);
at::Tensor allocate_strided_tensor(at::IntArrayRef sizes, at::IntArrayRef strides,
                                   at::ScalarType dtype);

/// Keeps as much of the contents as fits.
void resize_storage(const c10::Storage& storage, size_t bytes);

}  // namespace torch_vk
