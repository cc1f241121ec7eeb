#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace torch_vk::gpu {

/// A cooperative matrix product of one subgroup: m x k times k x n, summed in 32 bits.
struct MatrixShape {
  enum class Element : uint8_t { Float16, BFloat16, Int8 };

  Element element;
  uint32_t m;
  uint32_t n;
  uint32_t k;

  bool operator==(const MatrixShape&) const = default;
};

/// The classes of GL_KHR_shader_subgroup that compute kernels may use.
struct SubgroupOperations {
  bool vote = false;
  bool arithmetic = false;
  bool ballot = false;
  bool shuffle = false;
  bool shuffle_relative = false;
  bool clustered = false;
};

/// Which operations on doubles are done in integers, since the driver lacks or misrounds them.
enum class SoftFloat64 : uint8_t { None, DivisionAndRoot, All };

/// How a kernel gets conversions to float16 that round to even. A shared mode must be declared for
/// all widths at once.
enum class Float16Rounding : uint8_t { ByHand, OwnMode, SharedMode };

/// All that the code above this folder may know about a device.
struct Capabilities {
  std::string name;
  std::string driver;
  bool software = false;
  /// Whether it wants the small kernels that suit a software driver. A profile may not.
  bool tuned_for_software = false;
  bool unified_memory = false;
  /// The host reads and writes tensors' memory directly, so transfers need no staging copy.
  bool maps_tensors = false;

  /// How many workgroups run side by side; an estimate where the driver does not say.
  uint32_t compute_units = 0;
  /// The same, but a low estimate, for how long work may take.
  uint32_t least_compute_units = 0;
  /// The size that is stated; without full subgroups the driver picks one from the range.
  uint32_t subgroup_size = 0;
  uint32_t min_subgroup_size = 0;
  uint32_t max_subgroup_size = 0;
  /// Whether a kernel can ask that each subgroup has `subgroup_size` threads.
  bool full_subgroups = false;
  SubgroupOperations subgroup_operations;
  uint32_t shared_memory_bytes = 0;
  uint32_t push_constant_bytes = 0;
  uint32_t max_workgroup_size = 0;
  uint64_t max_buffer_bytes = 0;
  uint64_t memory_bytes = 0;
  /// What of that can be used without paging.
  uint64_t recommended_bytes = 0;

  SoftFloat64 soft_float64 = SoftFloat64::All;
  /// Doubles in hardware, and the 64-bit atomics that accumulating them needs.
  bool has_float64() const { return soft_float64 != SoftFloat64::All; }
  bool float16_arithmetic = false;
  bool float32_atomic_add = false;
  bool float32_preserves_nan = false;
  bool float64_preserves_nan = false;
  Float16Rounding float16_rounding = Float16Rounding::ByHand;

  std::vector<MatrixShape> matrix_shapes;
  bool has_matrices(MatrixShape::Element element) const {
    return std::ranges::find(matrix_shapes, element, &MatrixShape::element) != matrix_shapes.end();
  }

  /// 0 where the queue has no timestamps.
  double nanoseconds_per_tick = 0;
};

}  // namespace torch_vk::gpu
