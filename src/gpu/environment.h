#pragma once

#include <cstdlib>
#include <string_view>

namespace torch_vk::gpu {

/// Empty if the variable is not set.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace torch_vk::gpu
