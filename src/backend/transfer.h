#pragma once

#include <cstdint>

#include "gpu/address.h"

namespace torch_vk {

/// `deferred` lets a copy of pinned memory finish after the call has returned.
void upload(const void* source, gpu::Address target, uint64_t bytes, bool deferred = false);
/// Unless deferred, this is a wait, and raises what kernels have reported.
void download(gpu::Address source, void* target, uint64_t bytes, bool deferred = false);
/// Within a device or between two. The ranges must not overlap.
void copy_bytes(gpu::Address source, gpu::Address target, uint64_t bytes);

}  // namespace torch_vk
