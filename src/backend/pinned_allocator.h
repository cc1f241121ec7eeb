#pragma once

#include <c10/core/Allocator.h>

namespace torch_vk {

c10::Allocator& pinned_allocator();

/// With a CUDA device present, factories take pin_memory=True to mean CUDA's allocator whatever the
/// accelerator is. That memory would not be pinned for vk, and would open a CUDA context.
void replace_cuda_pinned_allocator();

/// The index of the device that the host memory is pinned for, or -1.
int pinning_device(const void* pointer);

}  // namespace torch_vk
