#pragma once

#include <cstdint>
#include <memory>

namespace torch_vk::gpu {

/// Stands for a thread, and expires when that ends.
using ThreadToken = std::weak_ptr<const void>;

/// A launch's test of values that only the device can see, such as indices.
struct Check {
  /// Whether the values may have been checked before, as a backward pass uses its forward's.
  enum class Repeats : uint8_t { No, Perhaps, Surely };

  /// The caller's own number for what is checked.
  uint32_t site = 0;
  Repeats repeats = Repeats::No;
  /// Who must hear of a failure. Any thread may if this one has ended, or is not given.
  ThreadToken owner;
};

/// A check that failed, with what the kernel reported; see glsl/fault.glsl.
struct Fault {
  uint32_t site = 0;
  int64_t value = 0;
  int64_t limit = 0;
  /// How many later faults went into one result with this one, and are told by telling it.
  int64_t others = 0;
};

}  // namespace torch_vk::gpu
