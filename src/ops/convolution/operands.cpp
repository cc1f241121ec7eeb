#include "ops/convolution/operands.h"

#include <algorithm>

#include "kernel/tuning.h"

namespace torch_vk::ops {

View::Extents spatial_sizes(const at::Tensor& tensor) {
  return {tensor.sizes().begin() + 2, tensor.sizes().end()};
}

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

View as_filters(const at::Tensor& weight, int64_t groups) {
  View view = weight;
  std::rotate(view.sizes.begin() + 1, view.sizes.begin() + 2, view.sizes.end());
  std::rotate(view.strides.begin() + 1, view.strides.begin() + 2, view.strides.end());
  view = view.unsqueeze(0);
  view.sizes[0] = groups;
  view.sizes[1] /= groups;
  view.strides[0] = view.sizes[1] * view.strides[1];
  return view;
}

bool allow_bf16x3(at::ScalarType dtype) { return allows_bf16x3(dtype, at::Float32Op::CONV); }

int64_t widest_vector(at::ScalarType dtype) { return vector_width(dtype, allow_bf16x3(dtype)); }

bool uses_matrix_units(at::ScalarType dtype) { return widest_vector(dtype) > kVectorWidth; }

Epilogue with_bias(const View& result, const View& bias) {
  if (!bias.defined()) {
    return {.result = result};
  }
  const int64_t columns = result.sizes.back();
  const int64_t step = bias.strides[0];
  return {.result = result,
          .addend = bias.restride({result.sizes[0], 1, columns}, {columns * step, 0, step})};
}

bool is_worth_copying(const at::Tensor& weight, const at::Tensor& output) {
  const int64_t pixels = output.numel() / std::max<int64_t>(output.size(1), 1);
  return pixels * weight.numel() >= tuning().large_terms;
}

View flipped(View view, int64_t first) {
  for (int64_t dim = first; dim < view.rank(); ++dim) {
    view = view.narrow(dim, view.sizes[dim] - 1, view.sizes[dim]);
    view.strides[dim] = -view.strides[dim];
  }
  return view;
}

}  // namespace torch_vk::ops
