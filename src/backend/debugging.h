#pragma once

#include <cstdint>

#include "gpu/device.h"

namespace torch_vk {

/// TORCH_VK_DEBUG=1: every launch waits, and every allocation lies between guard bytes.
bool is_debugging();

gpu::Address allocate_guarded(gpu::Device& device, uint64_t bytes);
/// Notes any damage to the guards, since a destructor cannot raise.
void free_guarded(gpu::Device& device, gpu::Address address) noexcept;
void raise_if_guards_were_damaged();

}  // namespace torch_vk
