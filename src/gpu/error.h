#pragma once

#include <stdexcept>

namespace torch_vk::gpu {

/// A failure of the driver, the device or the kernel compiler.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An allocation that the device cannot serve. Live allocations are untouched.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace torch_vk::gpu
