#pragma once

#include <vulkan/vulkan_core.h>

#include <string_view>

/// With TORCH_VK_LAYER_DISGUISE set, the driver claims to be another:
///   matrices  a GPU with 16 x 16 and bfloat16 matrices, whose kernels it cannot run
///   moltenvk  MoltenVK on a Mac
///   apu       RADV on one of AMD's APUs
///   slow      a GPU on which everything takes very long, by its own clock
PFN_vkVoidFunction disguise(std::string_view function, PFN_vkVoidFunction original);
