#pragma once

#include "gpu/capabilities.h"

namespace torch_vk::gpu {

/// Takes away what the hardware that TORCH_VK_PROFILE names lacks, so that its paths run anywhere.
/// Throws an Error for an unknown name.
void apply_profile(Capabilities& capabilities);

}  // namespace torch_vk::gpu
