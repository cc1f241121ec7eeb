#pragma once

#include <c10/core/ScalarType.h>

#include <optional>

#include "kernel/launch.h"

namespace torch_vk::ops::flash {

/// How the threads of a subgroup share a block of scores, which is one cooperative matrix.
///
/// Vulkan does not say which thread has which element. If the driver gives each thread a grid of
/// rows and columns, and the same one in a sum as in an operand, scores become weights without
/// leaving the registers. The kernels then put rows and columns into the matrices in such an order
/// that a thread's own are neighbours. The tables are GLSL vectors with a nibble an entry.
struct Layout {
  static constexpr Literal kInOrder = "uvec2(0x76543210u, 0xfedcba98u)";

  int64_t mma_size = 0;
  int64_t own_rows = 1;     ///< of a thread
  int64_t lane_stride = 1;  ///< between the threads that share them
  bool transposed = false;  ///< whether the rows of the scores are the matrices' columns
  Literal row_lines = kInOrder;
  Literal column_lines = kInOrder;
  /// A thread's elements in the order of its grid. Without them, blocks pass through shared memory.
  std::optional<Literal> sum_elements;
  std::optional<Literal> held_elements;

  void describe_to(Launch& launch) const;
};

/// None if the current device cannot attend on matrix units. The first call for a dtype waits for a
/// kernel that asks the driver.
std::optional<Layout> matrix_layout(at::ScalarType dtype);

}  // namespace torch_vk::ops::flash
