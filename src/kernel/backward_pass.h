#pragma once

#include <span>

#include "gpu/device.h"

namespace torch_vk {

/// Whether autograd's engine is running the calling code.
bool in_backward_pass();

/// True the first time that a thread asks in each pass.
bool starts_backward_pass();

/// Whether it is running one of PyTorch's own derivatives, with no hook of the program's beside it.
bool in_builtin_derivative();

/// Precedes each launch while a check is unresolved or has failed. On the CPU a failed batch never
/// reaches backward(); here that pass raises, and leaves nothing of the batch in any `.grad`.
void protect_gradients(gpu::Device& device, std::span<const gpu::Access> accesses);

}  // namespace torch_vk
