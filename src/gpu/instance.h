#pragma once

#include <cstdint>

#include "gpu/vulkan.h"

namespace torch_vk::gpu {

/// Opens the Vulkan loader. Throws an Error that says what to install when that fails.
vk::Instance create_instance();

uint64_t count_validation_messages();

}  // namespace torch_vk::gpu
