#pragma once

#include <cstdint>

namespace torch_vk::gpu {

enum class Use : uint8_t {
  Read,
  Update,     ///< writes some of the bytes, and may read them
  Overwrite,  ///< writes every byte, so that nothing of the old contents is left
};

/// The bytes [begin, end) that a command touches.
struct Access {
  uint64_t begin;
  uint64_t end;
  Use use;
  /// A command may do independent tasks, numbered from 1. Task 0 is what they all share.
  uint16_t task = 0;

  bool writes() const { return use != Use::Read; }
};

}  // namespace torch_vk::gpu
