#pragma once

#include <ATen/core/Tensor.h>

namespace torch_vk::ops {

at::Tensor nms(const at::Tensor& boxes, const at::Tensor& scores, double iou_threshold);

struct RoiSampling {
  double spatial_scale;
  int64_t samples_per_side;  ///< of a bin; none or fewer means about one for each pixel
  bool aligned;
};

at::Tensor roi_align(const at::Tensor& input, const at::Tensor& rois, int64_t height, int64_t width,
                     const RoiSampling& sampling);
at::Tensor roi_align_backward(const at::Tensor& grad, const at::Tensor& rois,
                              at::IntArrayRef input_sizes, const RoiSampling& sampling);

}  // namespace torch_vk::ops
