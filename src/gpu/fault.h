#pragma once

#include <cstdint>
#include <memory>

namespace torch_vk::gpu {

/// Stands for a thread, and expires when that ends.
using ThreadToken = std::weak_ptr<const void>;

struct Kernel;

/// What may make a launch fail after it has returned: a test of values that only the device can
/// see, such as indices, or a kernel that is still compiling.
struct Check {
  /// Whether the values may have been checked before, as a backward pass uses its forward's.
  enum class Repeats : uint8_t { No, Perhaps, Surely };

  /// The caller's own number for what is checked.
  uint32_t site = 0;
  Repeats repeats = Repeats::No;
  /// Who must hear of a failure. Any thread may if this one has ended, or is not given.
  ThreadToken owner;
  bool of_values = true;
  const Kernel* compiling = nullptr;
};

/// Which checks a caller waits for. Once one has failed, it is always all.
enum class Checks : uint8_t {
  OfNewValues,  ///< not those that surely repeat checks which have passed
  New,          ///< those, and kernels that are compiling
  All,
};

/// A check that failed, with what the kernel reported; see glsl/fault.glsl.
struct Fault {
  uint32_t site = 0;
  int64_t value = 0;
  int64_t limit = 0;
  /// How many later faults went into one result with this one, and are told by telling it.
  int64_t others = 0;
  /// The kernel, if the fault is that it did not compile.
  const Kernel* unbuilt = nullptr;
};

}  // namespace torch_vk::gpu
