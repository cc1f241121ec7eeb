#include "ops/pool/window.h"

#include <ATen/native/Pool.h>

#include <algorithm>
#include <limits>

#include "backend/argument_checks.h"
#include "engines/elementwise/channels.h"
#include "engines/reduce/team.h"

namespace torch_vk::ops {

PoolWindow::PoolWindow(int64_t axes, at::IntArrayRef kernel_size, at::IntArrayRef stride,
                       at::IntArrayRef padding, at::IntArrayRef dilation)
    : axes_(axes),
      adaptive_(false),
      kernel_(spread("kernel_size", kernel_size, 1)),
      stride_(stride.empty() ? kernel_ : spread("stride", stride, 1)),
      padding_(spread("padding", padding, 0)),
      dilation_(spread("dilation", dilation, 1)) {}

/// The lowest value allowed is also the one that leaves a missing depth alone.
PoolWindow::Axes PoolWindow::spread(const char* name, at::IntArrayRef values,
                                    int64_t lowest) const {
  TORCH_CHECK(values.size() == 1 || std::ssize(values) == axes_, name,
              " must either be a single int, or a tuple of ", axes_, " ints");
  Axes result{lowest, lowest, lowest};
  for (int64_t axis = 0; axis < axes_; ++axis) {
    const int64_t value = values[values.size() == 1 ? 0 : axis];
    TORCH_CHECK(value >= lowest && value <= std::numeric_limits<int32_t>::max(), name,
                " must be at least ", lowest, " and fit in 32 bits, but got ", values);
    result[3 - axes_ + axis] = value;
  }
  return result;
}

void PoolWindow::check_input(const at::Tensor& input) const {
  TORCH_CHECK(input.dim() == axes_ + 1 || input.dim() == axes_ + 2, "Expected ", axes_ + 1, "D or ",
              axes_ + 2, "D tensor for input, but got ", input.sizes());
  // Of all poolings, the CPU lets only 2-D adaptive ones have no channels.
  const int64_t filled = adaptive_ && axes_ == 2 ? axes_ : axes_ + 1;
  for (int64_t dim = input.dim() - filled; dim < input.dim(); ++dim) {
    TORCH_CHECK(input.size(dim) > 0,
                "Expected input to have non-zero size for non-batch dimensions, but got ",
                input.sizes());
  }
}

View::Extents PoolWindow::pooled_shape(const at::Tensor& input, bool ceil_mode) const {
  check_input(input);
  View::Extents shape(input.sizes());
  for (int64_t axis = 3 - axes_; axis < 3; ++axis) {
    TORCH_CHECK(padding_[axis] <= kernel_[axis] / 2,
                "pad should be smaller than or equal to half of kernel size, but got pad = ",
                padding_[axis], " and kernel_size = ", kernel_[axis]);
    int64_t& size = shape[input.dim() - 3 + axis];
    size = at::native::pooling_output_shape(size, kernel_[axis], padding_[axis], stride_[axis],
                                            dilation_[axis], ceil_mode);
    TORCH_CHECK(size > 0, "Given input size: ", input.sizes(), ". Output size is too small");
  }
  return shape;
}

Launch& PoolWindow::bind(Launch& launch, const at::Tensor& input, const at::Tensor& pooled) const {
  check_input(input);
  check_dtype(pooled, input.scalar_type());
  const int64_t leading = input.dim() - axes_;
  TORCH_CHECK(pooled.dim() == input.dim() &&
                  pooled.sizes().slice(0, leading) == input.sizes().slice(0, leading),
              "expected the same batch and channels before and after pooling, but got ",
              input.sizes(), " and ", pooled.sizes());
  const View from = volume(input);
  const View to = volume(pooled);
  const at::IntArrayRef input_size = at::IntArrayRef(from.sizes).slice(2);
  const at::IntArrayRef pooled_size = at::IntArrayRef(to.sizes).slice(2);
  launch.define("AXES", axes_).define("ADAPTIVE", static_cast<int64_t>(adaptive_));
  if (adaptive_) {
    // Makes Index wide enough for the products of positions and sizes.
    const int64_t product = (std::ranges::max(input_size) + 1) * std::ranges::max(pooled_size);
    return launch.divisors("input_size", input_size)
        .divisors("pooled_size", pooled_size)
        .index("largest_product", product);
  }
  Axes extent{};
  for (size_t axis = 0; axis < extent.size(); ++axis) {
    extent[axis] = (kernel_[axis] - 1) * dilation_[axis] + 1;
  }
  return launch.indices("input_size", input_size)
      .indices("pooled_size", pooled_size)
      .indices("extent", extent)
      .divisors("stride", stride_)
      .indices("padding", padding_)
      .indices("dilation", dilation_);
}

void PoolWindow::run_forward(Launch& launch, const at::Tensor& input, const at::Tensor& pooled,
                             const View& indices) const {
  const View from = volume(input);
  const View to = volume(pooled);
  const int64_t windows = to.numel();
  if (windows == 0) {
    return;
  }
  int64_t length = 1;
  for (size_t axis = 0; axis < kernel_.size(); ++axis) {
    const int64_t size = from.sizes[2 + axis];
    length *= adaptive_ ? ceil_div(size, to.sizes[2 + axis]) : std::min(kernel_[axis], size);
  }
  const int64_t threads = tuning().pool_threads_per_unit * tuning().compute_units;
  const int64_t share =
      std::max(tuning().pool_inputs_per_thread, length / ceil_div(threads, windows));
  const bool channels_last = from.sizes[1] > 1 && from.strides[1] == 1;
  const Teams teams(windows, length, channels_last, share, kWorkgroupSize);
  if (teams.size() <= 2) {
    run_over_channels(launch, to, {from, indices.defined() ? volume(indices) : to}, work(pooled));
    return;
  }
  teams.bind(launch).describe_elements(to).run_workgroups(teams.workgroups(), kWorkgroupSize,
                                                          work(pooled));
}

}  // namespace torch_vk::ops
