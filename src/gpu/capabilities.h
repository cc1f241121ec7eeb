#pragma once

#include <cstdint>
#include <string>

namespace torch_vk::gpu {

/// All that the code above this folder may know about a device.
struct Capabilities {
  std::string name;
  std::string driver;
  bool software = false;
  bool unified_memory = false;
  /// The host reads and writes tensors' memory directly, so transfers need no staging copy.
  bool maps_tensors = false;

  /// How many workgroups run side by side; an estimate where the driver does not say.
  uint32_t compute_units = 0;
  uint32_t subgroup_size = 0;
  uint32_t shared_memory_bytes = 0;
  uint32_t push_constant_bytes = 0;
  uint32_t max_group_size = 0;
  uint64_t max_buffer_bytes = 0;
  uint64_t memory_bytes = 0;

  /// Doubles, and the 64-bit atomics that accumulating them needs.
  bool float64 = false;
  bool float16_arithmetic = false;
  bool float32_atomic_add = false;
  bool float32_preserves_nan = false;
  bool float64_preserves_nan = false;
  bool float16_rounds_to_even = false;

  /// The side of the square cooperative matrices that sum into float32; 0 where there are none.
  uint32_t float16_matrix_side = 0;
  uint32_t bfloat16_matrix_side = 0;

  /// 0 where the queue has no timestamps.
  double nanoseconds_per_tick = 0;
};

}  // namespace torch_vk::gpu
