#pragma once

#include <cstdint>
#include <string_view>

namespace torch_vk::gpu {

/// For tests: the next `calls` calls of a Vulkan function return the VkResult `result`, or do
/// nothing if it returns none. Vulkan must be open, and no other thread using it.
void inject_failure(std::string_view function, int32_t result, int64_t calls);

}  // namespace torch_vk::gpu
