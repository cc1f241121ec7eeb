#include "backend/allocator.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"
#include "ops/vision/operators.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadImage{FaultKind::Raises::IndexError,
                              "a region names image {value}, but there are {limit}"};

Launch sampling_launch(const at::Tensor& values, const at::Tensor& rois,
                       const RoiSampling& sampling, bool backward) {
  TORCH_CHECK(values.dim() == 4, "roi_align: expected 4 dimensions, got ", values.sizes());
  TORCH_CHECK(rois.dim() == 2 && rois.size(1) == 5, "rois must have shape as Tensor[K, 5]");
  TORCH_CHECK(rois.scalar_type() == values.scalar_type(),
              "roi_align: expected input and rois to have the same type, got ",
              values.scalar_type(), " and ", rois.scalar_type());
  Launch launch("ops/vision/roi_align.comp", values.scalar_type());
  launch.define("BACKWARD", static_cast<int64_t>(backward))
      .define("ALIGNED", static_cast<int64_t>(sampling.aligned))
      .input("rois", rois, Describe::Strides)
      .scalar("scale", sampling.spatial_scale)
      .index("samples", sampling.samples_per_side)
      .may_fault(kBadImage);
  return launch;
}

}  // namespace

at::Tensor roi_align(const at::Tensor& input, const at::Tensor& rois, int64_t height, int64_t width,
                     const RoiSampling& sampling) {
  Launch launch = sampling_launch(input, rois, sampling, /*backward=*/false);
  TORCH_CHECK(input.size(2) > 0 && input.size(3) > 0, "roi_align: the images have no pixels");
  at::Tensor bins =
      allocate_tensor({rois.size(0), input.size(1), height, width}, input.scalar_type());
  launch.input("images", input).output("bins", bins).run_over(bins);
  return bins;
}

at::Tensor roi_align_backward(const at::Tensor& grad, const at::Tensor& rois,
                              at::IntArrayRef input_sizes, const RoiSampling& sampling) {
  Launch launch = sampling_launch(grad, rois, sampling, /*backward=*/true);
  TORCH_CHECK(grad.size(0) == rois.size(0) && grad.size(1) == input_sizes[1],
              "roi_align: a gradient of size ", grad.sizes(), " does not fit the input");
  const at::Tensor sums = allocate_tensor(input_sizes, widened(grad.scalar_type())).zero_();
  if (sums.numel() > 0) {
    launch.output("images", sums).input("bins", grad).run_over(grad);
  }
  return sums.to(grad.scalar_type());
}

}  // namespace torch_vk::ops
