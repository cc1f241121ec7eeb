#pragma once

#include <ATen/core/Tensor.h>

#include <array>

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

/// A convolution whose taps are moved by `offset` and weighted by `mask`, at each pixel anew.
struct DeformableConvolution {
  at::Tensor input;
  at::Tensor weight;
  at::Tensor offset;
  at::Tensor mask;
  at::Tensor bias;
  std::array<int64_t, 2> stride;
  std::array<int64_t, 2> padding;
  std::array<int64_t, 2> dilation;
  int64_t groups;
  int64_t offset_groups;
  bool use_mask;
};

at::Tensor deform_conv2d(const DeformableConvolution& call);
/// The gradients of the five tensors.
std::array<at::Tensor, 5> deform_conv2d_backward(const at::Tensor& grad,
                                                 const DeformableConvolution& call);

}  // namespace torch_vk::ops
