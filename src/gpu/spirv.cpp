#include "gpu/spirv.h"

namespace torch_vk::gpu {

Module::Module(const Spirv& spirv) : header(spirv.begin(), spirv.begin() + 5) {
  for (auto word = spirv.begin() + std::ssize(header); word != spirv.end();) {
    const auto end = word + (*word >> spv::WordCountShift);
    instructions.push_back({static_cast<spv::Op>(*word & spv::OpCodeMask), {word + 1, end}});
    word = end;
  }
}

Spirv Module::words() const {
  Spirv spirv = header;
  for (const auto& [op, operands] : instructions) {
    const auto length = static_cast<uint32_t>(operands.size() + 1);
    spirv.push_back(length << spv::WordCountShift | static_cast<uint32_t>(op));
    spirv.insert(spirv.end(), operands.begin(), operands.end());
  }
  return spirv;
}

}  // namespace torch_vk::gpu
