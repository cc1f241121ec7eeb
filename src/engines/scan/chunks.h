#pragma once

#include <algorithm>

#include "kernel/launch.h"

namespace torch_vk {

/// What Apple's GPUs have, and the least among the others.
inline constexpr int64_t kSharedBytes = int64_t{32} << 10;

/// How a line is divided among workgroups, each of which takes its chunk a tile at a time.
struct Chunks {
  int64_t length;
  int64_t count;
};

/// At most `most` chunks, and at least one.
inline Chunks split_into(int64_t most, int64_t length, int64_t tile) {
  const int64_t chunk = ceil_div(ceil_div(length, tile), std::max<int64_t>(most, 1)) * tile;
  return {chunk, ceil_div(length, chunk)};
}

}  // namespace torch_vk
