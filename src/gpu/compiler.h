#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gpu/dispatch.h"

namespace torch_vk::gpu {

using Spirv = std::vector<uint32_t>;

/// Compiles a GLSL compute shader. Throws an Error that holds the compiler's log.
Spirv compile_glsl(const Program& program);

/// A text that changes whenever the result of compile_glsl() might.
std::string compilation_key(const Program& program);

}  // namespace torch_vk::gpu
