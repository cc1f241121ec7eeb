#pragma once

#include "kernel/launch.h"

namespace torch_vk::ops {

/// The classes of a loss's samples, for kernels that include label.glsl.
class Labels {
 public:
  Labels(at::Tensor target, const at::Tensor& weight, int64_t ignore_index);

  const at::Tensor& target() const { return target_; }
  /// Checks the labels against scores of shape [N, C, H, W], and their weights against the loss.
  Launch& bind(Launch& launch, const View& scores, at::ScalarType loss_dtype) const;
  /// The same for a kernel that calls label_gradient().
  Launch& bind_gradient(Launch& launch, const View& scores, const at::Tensor& grad_output,
                        int64_t reduction, const at::Tensor& total_weight) const;

 private:
  at::Tensor target_;
  at::Tensor weight_;
  int64_t ignore_index_;
};

/// The negative log likelihood. The outputs may be float32 beside 16-bit scores.
void find_nll_loss(const at::Tensor& scores, const Labels& labels, int64_t reduction,
                   const at::Tensor& output, const at::Tensor& total_weight);

}  // namespace torch_vk::ops
