#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "gpu/access.h"
#include "gpu/fault.h"

namespace torch_vk::gpu {

/// A GLSL file, by the name under which it is launched or included.
struct SourceFile {
  std::string_view name;
  std::string_view text;
};

/// What to compile: the top-level text, and the files that it may include.
struct Program {
  std::string_view name;
  std::string text;
  std::span<const SourceFile> library;
  /// Cooperative matrices need full subgroups of the size that the capabilities state.
  bool full_subgroups = false;
};

/// A compiled program. It lives as long as its device.
struct Kernel;

inline constexpr uint64_t kMaxGroupsPerAxis = 65535;

struct Dispatch {
  const Kernel& kernel;
  /// Pushed if they fit; otherwise the kernel is pushed their address.
  std::span<const std::byte> arguments;
  std::span<const Access> accesses;
  /// Counts above kMaxGroupsPerAxis are folded into two axes, and rounded up unless multiples of
  /// it.
  uint64_t groups;
  /// Arithmetic beyond a few operations a byte, for estimating how long the kernel runs.
  uint64_t operations;
  /// Whether a timer's stamp follows. The two stay in one batch, so no idle time lies between them.
  bool timed = false;
  /// With one, the queue makes the arguments' last 8 bytes the address to report a failure at.
  const Check* check = nullptr;
};

/// A point on a queue's timeline.
using Position = uint64_t;

/// Called now and then during a long wait, with no lock held. It may throw to end the wait.
using WaitHook = void (*)();

}  // namespace torch_vk::gpu
