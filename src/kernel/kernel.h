#pragma once

#include <atomic>
#include <string>

#include "gpu/device.h"
#include "kernel/arguments.h"
#include "kernel/description.h"

namespace torch_vk {

/// The arithmetic of one dispatch.
struct Cost {
  int64_t terms = 0;
  double guessed_seconds = 0;
};

/// A description compiled for one device. It lives for ever, and is thread-safe.
class Kernel {
 public:
  /// For the current device. It does not wait for the compiler, and after the first call for a
  /// description it builds no string and allocates nothing.
  static const Kernel& compile(const Description& description);
  /// How many descriptions have been compiled.
  static int64_t count();

  Kernel(const Description& description, gpu::Device& device);

  /// Waits for the compiler, and throws its error.
  void wait() const;

  const gpu::Kernel::Pace& pace() const { return compiled_.load()->pace; }

  /// If the kernel then does not compile, that is a late error of what it writes.
  void launch(const Arguments& arguments, int64_t workgroups, Cost cost = {}) const;

 private:
  void start_compiling();

  Description description_;
  gpu::Device& device_;
  std::atomic<const gpu::Kernel*> compiled_ = nullptr;
};

}  // namespace torch_vk
