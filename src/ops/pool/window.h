#pragma once

#include <array>

#include "kernel/launch.h"

namespace torch_vk::ops {

/// Which inputs each output of a pooling sees, for kernels that include window.glsl.
/// They see every tensor as [N, C, D, H, W].
class PoolWindow {
 public:
  using Axes = std::array<int64_t, 3>;

  /// Adaptive windows, which share the input out among the outputs.
  explicit PoolWindow(int64_t axes) : axes_(axes) {}
  /// Sliding windows. A list has one number for all axes or one for each; strides may be empty.
  PoolWindow(int64_t axes, at::IntArrayRef kernel_size, at::IntArrayRef stride,
             at::IntArrayRef padding, at::IntArrayRef dilation = 1);

  /// The shape of the result of sliding over `input`.
  View::Extents pooled_shape(const at::Tensor& input, bool ceil_mode) const;
  /// Batch and channels, if any, and no empty axis.
  void check_input(const at::Tensor& input) const;
  View volume(const View& tensor) const { return tensor.with_rank(axes_ + 2).with_rank(5, 2); }
  /// Roughly how many inputs all windows hold together.
  Work work(const at::Tensor& pooled) const {
    return {adaptive_ ? 0 : pooled.numel() * kernel_[0] * kernel_[1] * kernel_[2]};
  }
  /// Also checks that the two tensors have the same dtype, batch and channels.
  Launch& bind(Launch& launch, const at::Tensor& input, const at::Tensor& pooled) const;
  /// Runs a kernel that includes teams.glsl. Large windows that are too few to fill the device get
  /// a team of threads each.
  void run_forward(Launch& launch, const at::Tensor& input, const at::Tensor& pooled,
                   const View& indices = {}) const;

 private:
  Axes spread(const char* name, at::IntArrayRef values, int64_t lowest) const;

  int64_t axes_;
  bool adaptive_ = true;
  Axes kernel_{};
  Axes stride_{};
  Axes padding_{};
  Axes dilation_{};
};

}  // namespace torch_vk::ops
