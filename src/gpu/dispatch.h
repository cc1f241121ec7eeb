#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "gpu/access.h"
#include "gpu/fault.h"
#include "gpu/kernel.h"

namespace torch_vk::gpu {

inline constexpr uint64_t kMaxWorkgroupsPerAxis = 65535;

struct Dispatch {
  const Kernel& kernel;
  /// Pushed if they fit; otherwise the kernel is pushed their address.
  std::span<const std::byte> arguments;
  std::span<const Access> accesses;
  /// Counts above kMaxWorkgroupsPerAxis are folded into two axes, and rounded up unless multiples
  /// of it.
  uint64_t workgroups;
  /// Arithmetic beyond a few operations a byte, for estimating how long the kernel runs.
  uint64_t operations;
  /// Whether a timer's stamp follows. The two stay in one batch, so no idle time lies between them.
  bool timed = false;
  /// A kernel that is not yet built needs one. For a check of values, the queue makes the
  /// arguments' last 8 bytes the address to report a failure at.
  const Check* check = nullptr;
};

/// A point on a queue's timeline.
using Position = uint64_t;

/// Called now and then during a long wait, with no lock held. It may throw to end the wait.
using WaitHook = void (*)();

}  // namespace torch_vk::gpu
