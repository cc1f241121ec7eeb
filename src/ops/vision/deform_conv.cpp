// Deformable convolution, a few images at a time. A kernel samples their taps into columns of
// [channel, tap, image, y, x], and the rest is matrix products.

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/matrix/gemm.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"
#include "ops/vision/operators.h"

namespace torch_vk::ops {
namespace {

/// Checks the call.
View::Extents output_sizes(const DeformableConvolution& call) {
  const at::Tensor& input = call.input;
  const at::Tensor& weight = call.weight;
  TORCH_CHECK(input.dim() == 4 && weight.dim() == 4,
              "deform_conv2d: expected an input and a weight of 4 dimensions, but got ",
              input.sizes(), " and ", weight.sizes());
  TORCH_CHECK(call.groups > 0 && weight.size(0) % call.groups == 0 &&
                  input.size(1) == weight.size(1) * call.groups,
              "deform_conv2d: an input of size ", input.sizes(), " does not fit a weight of size ",
              weight.sizes(), " with groups=", call.groups);
  TORCH_CHECK(call.offset_groups > 0 && input.size(1) % call.offset_groups == 0,
              "deform_conv2d: ", input.size(1), " channels do not make ", call.offset_groups,
              " offset groups");
  View::Extents sizes{input.size(0), weight.size(0)};
  for (const int dim : {0, 1}) {
    const int64_t taps = weight.size(dim + 2);
    TORCH_CHECK(
        std::min({taps, call.stride[dim], call.dilation[dim]}) > 0 && call.padding[dim] >= 0,
        "deform_conv2d: kernel size, stride and dilation must be positive, and padding "
        "must not be negative");
    const int64_t room =
        input.size(dim + 2) + 2 * call.padding[dim] - call.dilation[dim] * (taps - 1) - 1;
    sizes.push_back(room / call.stride[dim] + 1);
    TORCH_CHECK(sizes.back() > 0, "deform_conv2d: output size is too small for an input of size ",
                input.sizes(), " and a weight of size ", weight.sizes());
  }

  const int64_t moved_taps = call.offset_groups * weight.size(2) * weight.size(3);
  check_shape("offset", call.offset, {sizes[0], 2 * moved_taps, sizes[2], sizes[3]});
  check_dtype(weight, input.scalar_type());
  check_dtype(call.offset, input.scalar_type());
  if (call.use_mask) {
    check_shape("mask", call.mask, {sizes[0], moved_taps, sizes[2], sizes[3]});
    check_dtype(call.mask, input.scalar_type());
  }
  return sizes;
}

/// Some images of a batch, with room for their columns.
class ImageChunk {
 public:
  ImageChunk(const DeformableConvolution& call, int64_t first, int64_t count)
      : call_(call),
        first_(first),
        count_(count),
        columns_(allocate_tensor({call.input.size(1), call.weight.size(2) * call.weight.size(3),
                                  count, call.offset.size(2), call.offset.size(3)},
                                 call.input.scalar_type())) {}

  at::Tensor part_of(const at::Tensor& batch) const { return batch.narrow(0, first_, count_); }

  /// [group, (channel, tap), (image, y, x)]
  View column_matrices() const { return columns_.view({call_.groups, -1, pixels()}); }
  int64_t pixels() const { return count_ * columns_.size(3) * columns_.size(4); }

  void sample_columns() const {
    start("ops/vision/deform_columns.comp")
        .result("columns", columns_, Describe::Strides)
        .run_over(columns_);
  }

  /// Takes the columns to hold their gradient. `grad_mask` may be undefined.
  void spread_columns(const at::Tensor& grad_input, const at::Tensor& grad_offset,
                      const at::Tensor& grad_mask) const {
    // A thread for each pair of offsets.
    View pairs = part_of(call_.offset);
    pairs.sizes[1] /= 2;
    start("ops/vision/deform_backward.comp")
        .input("grad_columns", columns_, Describe::Strides)
        .output("grad_input", part_of(grad_input), Describe::Strides)
        .output("grad_offset", part_of(grad_offset), Describe::Strides)
        .output("grad_mask", call_.use_mask ? part_of(grad_mask) : at::Tensor(), Describe::Strides)
        .run_over(pairs, Work{kCorners * columns_.numel()});
  }

 private:
  static constexpr int64_t kCorners = 4;

  Launch start(Source source) const {
    Launch launch(source, columns_.scalar_type());
    launch.input("images", part_of(call_.input))
        .input("offsets", part_of(call_.offset), Describe::Strides)
        .input("mask", call_.use_mask ? part_of(call_.mask) : at::Tensor(), Describe::Strides)
        .index("taps", columns_.size(1))
        .index("taps_in_row", call_.weight.size(3))
        .index("group_channels", columns_.size(0) / call_.offset_groups)
        .indices("stride", call_.stride)
        .indices("padding", call_.padding)
        .indices("dilation", call_.dilation);
    return launch;
  }

  const DeformableConvolution& call_;
  int64_t first_;
  int64_t count_;
  at::Tensor columns_;
};

/// The columns are as many times the size of the images as there are taps, so they are bounded.
void for_each_chunk(const DeformableConvolution& call,
                    c10::function_ref<void(const ImageChunk&)> visit) {
  constexpr int64_t kMostElements = int64_t{1} << 26;
  constexpr int64_t kMostImages = 32;
  if (call.weight.numel() == 0) {
    return;
  }
  const int64_t images = call.input.size(0);
  const int64_t per_image = call.input.size(1) * call.weight.size(2) * call.weight.size(3) *
                            call.offset.size(2) * call.offset.size(3);
  const int64_t step = std::clamp<int64_t>(kMostElements / per_image, 1, kMostImages);
  for (int64_t first = 0; first < images; first += step) {
    visit(ImageChunk(call, first, std::min(step, images - first)));
  }
}

/// [group, output channel, (input channel, tap)]
at::Tensor weight_matrices(const at::Tensor& weight, int64_t groups) {
  return weight.flatten(1).unflatten(0, {groups, weight.size(0) / groups});
}

}  // namespace

at::Tensor deform_conv2d(const DeformableConvolution& call) {
  const View::Extents sizes = output_sizes(call);
  const at::Tensor bias = call.bias.reshape({1, sizes[1], 1, 1});
  const at::Tensor weights = weight_matrices(call.weight, call.groups);
  const at::Tensor out = allocate_tensor(sizes, call.input.scalar_type());
  if (call.input.size(1) == 0) {
    out.zero_();
  }
  for_each_chunk(call, [&](const ImageChunk& chunk) {
    chunk.sample_columns();
    const at::Tensor by_group = chunk.part_of(out).flatten(2).unflatten(1, {call.groups, -1});
    multiply_into(by_group.permute({1, 0, 3, 2}), chunk.column_matrices().transpose(1, 2), weights);
  });
  return out + bias;
}

std::array<at::Tensor, 5> deform_conv2d_backward(const at::Tensor& grad,
                                                 const DeformableConvolution& call) {
  const at::ScalarType dtype = call.input.scalar_type();
  check_shape("grad", grad, output_sizes(call));
  check_dtype(grad, dtype);
  const at::Tensor weights = weight_matrices(call.weight, call.groups);
  const at::Tensor grad_input = allocate_tensor(call.input.sizes(), widened(dtype)).zero_();
  const at::Tensor grad_weights = allocate_tensor(weights.sizes(), widened(dtype)).zero_();
  const at::Tensor grad_offset = at::zeros_like(call.offset, at::MemoryFormat::Contiguous);
  const at::Tensor grad_mask = at::zeros_like(call.mask, at::MemoryFormat::Contiguous);
  for_each_chunk(call, [&](const ImageChunk& chunk) {
    const at::Tensor grads =
        chunk.part_of(grad).transpose(0, 1).reshape({call.groups, -1, chunk.pixels()});
    const View columns = chunk.column_matrices();
    chunk.sample_columns();
    multiply_into(grad_weights, grads, columns, /*addend=*/grad_weights);
    multiply_into(columns, weights.mT(), grads.mT());
    chunk.spread_columns(grad_input, grad_offset, grad_mask);
  });
  return {grad_input.to(dtype), grad_weights.view(call.weight.sizes()).to(dtype), grad_offset,
          grad_mask, grad.sum({0, 2, 3}, /*keepdim=*/false, dtype).view(call.bias.sizes())};
}

}  // namespace torch_vk::ops
