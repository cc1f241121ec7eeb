#pragma once

// A large tensor leaves the cache in the order in which it came. So each pass starts where the
// one before it ended: kernels go up through memory, unless they say otherwise here.

#include <span>

#include "kernel/launch.h"

namespace torch_vk {

enum class Sweep : uint8_t { Up, Down };

/// Tells the next pass in which direction this one goes through the tensor at `address`.
void note_sweep(gpu::Address address, Sweep sweep);

/// Orders the workgroups of a kernel that calls swept_workgroup() of sweep.glsl. The order follows
/// from earlier launches, so the results must not depend on it.
void bind_sweep(Launch& launch, int64_t workgroups, std::span<const gpu::Address> inputs,
                gpu::Address output);

}  // namespace torch_vk
