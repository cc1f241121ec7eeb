#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace torch_vk::gpu {

/// A failure of the driver, the device or the kernel compiler.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// GLSL that does not compile.
class CompileError : public Error {
 public:
  /// The compiler's first complaint. `file` is empty if that names no place.
  struct Cause {
    std::string file;
    int64_t line = 0;
    std::string message;
  };

  CompileError(const std::string& what, Cause cause) : Error(what), cause(std::move(cause)) {}

  Cause cause;
};

/// An allocation that the device cannot serve. Live allocations are untouched.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace torch_vk::gpu
