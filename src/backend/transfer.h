#pragma once

#include <cstdint>

#include "gpu/access.h"
#include "gpu/address.h"

namespace torch_vk {

/// Precedes the host's own use of memory that may be pinned, with a deferred copy under way.
void await_transfers(const void* host, gpu::Use use);

/// `deferred` lets a copy of pinned memory finish after the call has returned.
void upload(const void* source, gpu::Address target, uint64_t bytes, bool deferred = false);
/// Raises, and leaves the target alone, if the source was computed from a failed operator.
void download(gpu::Address source, void* target, uint64_t bytes, bool deferred = false);
/// Within a device or between two. The ranges must not overlap.
void copy_bytes(gpu::Address source, gpu::Address target, uint64_t bytes);

}  // namespace torch_vk
