#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gpu/kernel.h"

namespace torch_vk::gpu {

using Spirv = std::vector<uint32_t>;

/// Compiles a GLSL compute shader. Throws a CompileError that holds the compiler's log.
Spirv compile_glsl(const Program& program);

/// A text that changes whenever the result of compile_glsl() might. Of the library, only the
/// files that the program includes count.
std::string compilation_key(const Program& program);

/// Writes the program and the files that it includes into TORCH_VK_DUMP_DIR, if that is set.
void dump_if_asked(const Program& program);

}  // namespace torch_vk::gpu
