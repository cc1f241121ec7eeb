#pragma once

#include <c10/core/Device.h>

#include "gpu/registry.h"

namespace torch_vk {

/// The calling thread's device.
c10::DeviceIndex& current_index() noexcept;

/// The index itself, or the current one for -1.
inline c10::DeviceIndex index_or_current(c10::DeviceIndex index) {
  return index < 0 ? current_index() : index;
}

inline c10::Device vk_device(c10::DeviceIndex index) { return {c10::kPrivateUse1, index}; }

inline gpu::Device& current_device() { return gpu::device(current_index()); }

bool any_device_open() noexcept;

}  // namespace torch_vk
