#pragma once

#include <cstdint>
#include <glslang/SPIRV/spirv.hpp11>
#include <vector>

#include "gpu/compiler.h"

namespace torch_vk::gpu {

struct Instruction {
  spv::Op op;
  std::vector<uint32_t> operands;
};

/// SPIR-V that can be edited. It must be valid.
struct Module {
  explicit Module(const Spirv& spirv);

  Spirv words() const;
  spv::Id new_id() { return header.at(3)++; }

  Spirv header;
  std::vector<Instruction> instructions;
};

}  // namespace torch_vk::gpu
