#pragma once

#include <ATen/core/Tensor.h>

#include "kernel/launch.h"

namespace torch_vk {

/// Numbers the elements that a mask selects, in row-major order.
class Compaction {
 public:
  /// Any element that is not zero selects.
  explicit Compaction(const at::Tensor& mask);

  /// How many are selected. It waits for the device.
  int64_t count() const;
  /// Runs a kernel that includes compaction.glsl.
  void run(Launch& launch) const;

 private:
  Launch& bind(Launch& launch) const;

  at::Tensor mask_;
  /// For each tile, how many are selected up to its end.
  at::Tensor ends_;
};

}  // namespace torch_vk
