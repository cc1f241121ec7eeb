#pragma once

#include <cstdint>

#include "gpu/device.h"

namespace torch_vk {

gpu::Address allocate_guarded(gpu::Device& device, uint64_t bytes, gpu::MemoryObserver* observer);
/// Keeps a copy of the guards for later: a destructor cannot raise, and a wait would hide races.
void free_guarded(gpu::Device& device, gpu::Address address,
                  gpu::MemoryObserver* observer) noexcept;
/// Looks at the guards of what has been freed.
void raise_if_guards_were_damaged(gpu::Device& device);

}  // namespace torch_vk
