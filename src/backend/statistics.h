#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include "gpu/block_allocator.h"

namespace torch_vk {

inline c10::CachingAllocator::Stat to_stat(const gpu::Counter& counter) {
  return {counter.current, counter.peak, counter.added, counter.removed};
}

}  // namespace torch_vk
