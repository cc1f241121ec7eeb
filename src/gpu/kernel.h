#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <span>
#include <string>
#include <string_view>

#include "gpu/capabilities.h"

namespace torch_vk::gpu {

/// A GLSL file, by the name under which it is included.
struct SourceFile {
  std::string_view name;
  std::string_view text;
};

/// What to compile: the top-level text, and the files that it may include.
struct Program {
  std::string name;
  std::string text;
  std::span<const SourceFile> library;
  /// Whether it needs full subgroups of the size that the capabilities state.
  bool full_subgroups = false;
  /// Unless this is None, the text must include glsl/soft_float64.glsl.
  SoftFloat64 soft_float64 = SoftFloat64::None;
};

struct Pipeline;

/// A program that is being compiled, or has been. It lives as long as its device.
struct Kernel {
  enum class State : uint8_t { Compiling, Built, Failed };

  /// What timing some of its dispatches has shown.
  struct Pace {
    /// The time that they take, over their guess.
    std::atomic<double> slowdown = 1;
    std::atomic<int> samples = 0;
    std::atomic<double> longest_guess = 0;
  };

  /// Returns once it is no longer compiling. On a terminal, a long wait is explained once.
  void wait() const;

  std::atomic<State> state = State::Compiling;
  /// Holds the exception of a kernel that has failed.
  std::shared_future<void> outcome;
  // These are set before the state changes.
  const Pipeline* pipeline = nullptr;
  std::string error;
  mutable Pace pace;
};

}  // namespace torch_vk::gpu
