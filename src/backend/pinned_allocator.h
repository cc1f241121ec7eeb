#pragma once

#include <c10/core/Allocator.h>

namespace torch_vk {

c10::Allocator& pinned_allocator();

/// The index of the device that the host memory is pinned for, or -1.
int pinning_device(const void* pointer);

}  // namespace torch_vk
