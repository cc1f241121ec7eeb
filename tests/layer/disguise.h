#pragma once

#include <vulkan/vulkan_core.h>

#include <string_view>

/// With TORCH_VK_LAYER_DISGUISE set, the device claims a large GPU's subgroups and matrix units, so
/// that their kernels can be compiled to SPIR-V. The driver must not be given those.
PFN_vkVoidFunction disguise(std::string_view function, PFN_vkVoidFunction original);
