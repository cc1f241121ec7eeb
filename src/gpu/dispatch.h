#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "gpu/access.h"
#include "gpu/fault.h"
#include "gpu/kernel.h"

namespace torch_vk::gpu {

inline constexpr uint64_t kMaxWorkgroupsPerAxis = 65535;

/// The caller's name for some work in the device's trace.
using Label = uint64_t;
inline constexpr Label kUntraced = 0;

/// When a command ran, in nanoseconds of the host's system clock.
struct Slice {
  Label label;
  int64_t start;
  int64_t duration;
};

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
  Label label = kUntraced;
  /// A kernel that is not yet built needs one. For a check of values, the queue makes the
  /// arguments' last 8 bytes the address to report a failure at.
  const Check* check = nullptr;
  /// How long its arithmetic may take, before the kernel's pace corrects that.
  double guessed_seconds = 0;
};

/// A point on a queue's timeline.
using Position = uint64_t;

/// Called now and then during a long wait, with no lock held. It may throw to end the wait.
using WaitHook = void (*)();

}  // namespace torch_vk::gpu
