#pragma once

#include <optional>

#include "kernel/launch.h"

namespace torch_vk {

inline constexpr Literal kOperators = "glsl/operators.glsl";

/// A GLSL function for an engine to call on each element, and the file under src/ that has it.
struct Function {
  constexpr Function() = default;
  consteval Function(const char* name) : Function(Literal(name)) {}
  constexpr Function(Literal name, Literal file = kOperators) : name(name), file(file) {}

  /// Lets the kernel call it as FUNCTION, if it has a name.
  void bind(Launch& launch) const {
    if (name) {
      launch.include(file).define_text("FUNCTION", *name);
    }
  }

  std::optional<Literal> name;
  Literal file = kOperators;
};

}  // namespace torch_vk
