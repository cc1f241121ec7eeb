#pragma once

#include <cstdint>

#include "gpu/vulkan.h"

namespace torch_vk::gpu {

/// The drivers stay loaded for as long as this lives.
struct Instance {
  vk::UniqueInstance handle;
  vk::UniqueDebugUtilsMessengerEXT validation;
};

/// Opens the Vulkan loader. Throws an Error that says what to install when that fails.
Instance create_instance();

uint64_t count_validation_messages();

}  // namespace torch_vk::gpu
