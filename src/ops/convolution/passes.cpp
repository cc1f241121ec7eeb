#include "ops/convolution/passes.h"

#include <c10/util/accumulate.h>

#include <numeric>

#include "backend/launch.h"
#include "ops/matrix/product.h"

namespace torch_vk::ops {
namespace {

View::Extents spatial_sizes(const at::Tensor& tensor) {
  return {tensor.sizes().begin() + 2, tensor.sizes().end()};
}

at::Tensor dense_with_last(const at::Tensor& tensor, int64_t dim) {
  return tensor.movedim(dim, -1).contiguous();
}

/// [sample, channel, spatial...] as [group, sample, spatial..., channel of the group].
View by_group(const at::Tensor& image, int64_t groups) {
  View view = image;
  const int64_t channels = view.sizes[1] / groups;
  const int64_t channel_stride = view.strides[1];
  view.sizes[1] = groups;
  view.strides[1] = channels * channel_stride;
  view.sizes.push_back(channels);
  view.strides.push_back(channel_stride);
  return view.transpose(0, 1);
}

/// A contiguous tensor as [group, column, k].
View as_matrices(const at::Tensor& dense, int64_t groups, int64_t columns) {
  const int64_t depth = dense.numel() / std::max<int64_t>(groups * columns, 1);
  return View(dense).restride({groups, columns, depth}, {columns * depth, depth, 1});
}

bool has_whole_packets(const at::Tensor& image, int64_t groups) {
  return image.size(1) / groups % packet_width(image.scalar_type()) == 0;
}

/// Stores into a result that by_group() has described.
Epilogue with_bias(const View& result, const View& bias) {
  if (!bias.defined()) {
    return {.result = result};
  }
  const int64_t columns = result.sizes.back();
  const int64_t step = bias.strides[0];
  return {.result = result,
          .addend = bias.restride({result.sizes[0], 1, columns}, {columns * step, 0, step})};
}

Window forward_window(const ConvolutionGeometry& geometry, const at::Tensor& weight,
                      const at::Tensor& output) {
  Window window{.pixels = spatial_sizes(output),
                .taps = spatial_sizes(weight),
                .stride = View::Extents(geometry.stride),
                .dilation = View::Extents(geometry.dilation)};
  for (const int64_t padding : geometry.padding) {
    window.origin.push_back(-padding);
  }
  return window;
}

/// The results of a transposed convolution whose positions leave one remainder by the stride. Only
/// every few taps reach them, and over those taps they are a plain convolution of stride 1.
struct Phase {
  View result;
  at::Tensor filters;  ///< [group, column, tap..., channel]
  Window window;

  void select(const ConvolutionGeometry& geometry, int64_t dim, int64_t remainder) {
    const int64_t stride = geometry.stride[dim];
    const int64_t dilation = geometry.dilation[dim];
    const int64_t axis = dim + 2;
    const int64_t taps = filters.size(axis);
    const int64_t reach = remainder + geometry.padding[dim];
    int64_t first_tap = 0;
    while (first_tap < taps && (reach - first_tap * dilation) % stride != 0) {
      ++first_tap;
    }
    const int64_t common = std::gcd(stride, dilation);
    if (stride > 1) {
      filters = filters.slice(axis, first_tap, taps, stride / common);
    }
    result = result.narrow(axis, remainder, ceil_div(result.sizes[axis] - remainder, stride));
    result.strides[axis] *= stride;
    window.pixels.push_back(result.sizes[axis]);
    window.taps.push_back(filters.size(axis));
    window.stride.push_back(1);
    window.origin.push_back((reach - first_tap * dilation) / stride);
    window.dilation.push_back(-dilation / common);
  }
};

}  // namespace

at::Tensor arrange_image(const at::Tensor& image, int64_t groups) {
  if (has_whole_packets(image, groups)) {
    return image.contiguous(image.dim() == 4 ? at::MemoryFormat::ChannelsLast
                                             : at::MemoryFormat::ChannelsLast3d);
  }
  // The channels of other groups would lie between neighbouring pixels.
  return groups > 1 ? image.contiguous() : image;
}

void convolve(const ConvolutionGeometry& geometry, const at::Tensor& input,
              const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& output) {
  const int64_t groups = geometry.groups;
  const at::Tensor image = arrange_image(input, groups);
  const at::Tensor filters = dense_with_last(weight, 1);
  multiply({.a = by_group(image, groups),
            .b = as_matrices(filters, groups, weight.size(0) / groups),
            .window = forward_window(geometry, weight, output),
            .epilogue = with_bias(by_group(output, groups), bias)});
}

void convolve_transposed(const ConvolutionGeometry& geometry, const at::Tensor& source,
                         const at::Tensor& weight, const at::Tensor& bias,
                         const at::Tensor& result) {
  const int64_t groups = geometry.groups;
  const at::Tensor image = arrange_image(source, groups);
  const Phase whole{
      .result = by_group(result, groups),
      .filters = weight.unflatten(0, {groups, weight.size(0) / groups}).movedim(1, -1)};
  View::Extents remainders = spatial_sizes(result);
  for (size_t dim = 0; dim < remainders.size(); ++dim) {
    remainders[dim] = std::min(remainders[dim], geometry.stride[dim]);
  }
  for (int64_t index = 0; index < c10::multiply_integers(remainders); ++index) {
    Phase phase = whole;
    for (int64_t dim = 0, rest = index; dim < result.dim() - 2; rest /= remainders[dim++]) {
      phase.select(geometry, dim, rest % remainders[dim]);
    }
    const at::Tensor filters = phase.filters.contiguous();
    multiply({.a = by_group(image, groups),
              .b = as_matrices(filters, groups, weight.size(1)),
              .window = phase.window,
              .epilogue = with_bias(phase.result, bias)});
  }
}

void weight_gradient(const ConvolutionGeometry& geometry, const at::Tensor& input,
                     const at::Tensor& grad_output, const at::Tensor& grad_weight) {
  const int64_t groups = geometry.groups;
  const int64_t columns = grad_output.size(1) / groups;
  const at::Tensor image = arrange_image(input, groups);
  Window window = forward_window(geometry, grad_weight, grad_output);
  window.pixels_are_rows = false;

  // The sum runs over samples and pixels alike, so they need one stride.
  const bool channels_last = has_whole_packets(grad_output, groups);
  const at::Tensor grad =
      channels_last ? dense_with_last(grad_output, 1) : grad_output.transpose(0, 1).contiguous();
  View matrices = as_matrices(grad, groups, columns);
  if (channels_last) {
    matrices.strides = {columns, 1, groups * columns};
  }

  // [group, tap..., channel, column]
  View result = by_group(grad_weight.transpose(0, 1), groups);
  std::rotate(result.sizes.begin() + 1, result.sizes.begin() + 2, result.sizes.end() - 1);
  std::rotate(result.strides.begin() + 1, result.strides.begin() + 2, result.strides.end() - 1);
  multiply({.a = by_group(image, groups),
            .b = matrices,
            .window = window,
            .epilogue = {.result = result}});
}

}  // namespace torch_vk::ops
