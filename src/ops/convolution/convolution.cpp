#include "generated/convolution.h"

#include <c10/util/accumulate.h>

#include <algorithm>

#include "backend/allocator.h"
#include "engines/autotune/autotune.h"
#include "engines/elementwise/operands.h"
#include "engines/matrix/gemm.h"
#include "ops/convolution/direct.h"
#include "ops/convolution/operands.h"
#include "ops/convolution/passes.h"

namespace torch_vk::ops {
namespace {

/// Channels-last if either operand is.
at::MemoryFormat result_format(const at::Tensor& input, const at::Tensor& weight) {
  const at::MemoryFormat format = input.suggest_memory_format();
  return format == at::MemoryFormat::Contiguous ? weight.suggest_memory_format() : format;
}

void check_dtype(const char* name, const at::Tensor& tensor, const at::Tensor& input) {
  TORCH_CHECK(!tensor.defined() || tensor.scalar_type() == input.scalar_type(),
              "convolution: input type (", input.scalar_type(), ") and ", name, " type (",
              tensor.scalar_type(), ") should be the same");
}

// PyTorch's front end checks most of this, but the operators can be called without it.
void check_operands(const ConvolutionGeometry& geometry, const at::Tensor& input,
                    const at::Tensor& weight, bool transposed, at::IntArrayRef output_padding) {
  TORCH_CHECK((input.dim() == 4 || input.dim() == 5) && weight.dim() == input.dim(),
              "convolution: expected an input and a weight of 4 or 5 dimensions, but got ",
              input.sizes(), " and ", weight.sizes());
  const auto check_setting = [&](const char* name, at::IntArrayRef values, int64_t least) {
    TORCH_CHECK(std::ssize(values) == input.dim() - 2 && std::ranges::min(values) >= least,
                "convolution: expected ", name, " to be ", input.dim() - 2, " values of at least ",
                least, ", but got ", values);
  };
  check_setting("image size", input.sizes().slice(2), 1);
  check_setting("kernel size", weight.sizes().slice(2), 1);
  check_setting("stride", geometry.stride, 1);
  check_setting("padding", geometry.padding, 0);
  check_setting("dilation", geometry.dilation, 1);
  if (transposed) {
    check_setting("output padding", output_padding, 0);
  }
  TORCH_CHECK(geometry.groups > 0 && weight.size(0) % geometry.groups == 0 &&
                  input.size(1) == (transposed ? weight.size(0) : weight.size(1) * geometry.groups),
              "convolution: an input of size ", input.sizes(), " does not fit a weight of size ",
              weight.sizes(), " with groups=", geometry.groups);
  check_dtype("weight", weight, input);
  check_has_product("convolution", input.scalar_type());
}

View::Extents checked_output_sizes(const ConvolutionGeometry& geometry, const at::Tensor& input,
                                   const at::Tensor& weight, bool transposed,
                                   at::IntArrayRef output_padding) {
  check_operands(geometry, input, weight, transposed, output_padding);
  View::Extents sizes{input.size(0),
                      transposed ? weight.size(1) * geometry.groups : weight.size(0)};
  for (int64_t dim = 0; dim < input.dim() - 2; ++dim) {
    const int64_t size = input.size(dim + 2);
    const int64_t stride = geometry.stride[dim];
    const int64_t overhang =
        (weight.size(dim + 2) - 1) * geometry.dilation[dim] + 1 - 2 * geometry.padding[dim];
    if (transposed) {
      TORCH_CHECK(output_padding[dim] < std::max(stride, geometry.dilation[dim]),
                  "convolution: output padding must be smaller than either stride or dilation, "
                  "but got ",
                  output_padding);
      sizes.push_back((size - 1) * stride + overhang + output_padding[dim]);
    } else {
      sizes.push_back(size < overhang ? 0 : (size - overhang) / stride + 1);
    }
    TORCH_CHECK(sizes.back() > 0, "convolution: output size is too small for an input of size ",
                input.sizes(), " and a weight of size ", weight.sizes());
  }
  return sizes;
}

/// Runs a pass into `results`, of which some may be undefined, in the way that is fastest for it.
void run_tuned(const ConvolutionGeometry& geometry, const at::Tensor& input,
               const at::Tensor& weight, const at::Tensor& output, bool transposed,
               const std::array<at::Tensor, 3>& results,
               c10::function_ref<void(const std::array<at::Tensor, 3>&)> run) {
  const int64_t pixels =
      (transposed ? input : output).numel() / std::max<int64_t>(1, weight.size(0));
  const auto describe = [&] {
    const int64_t flags =
        variant_of({results[0].defined(), results[1].defined(), results[2].defined(), transposed,
                    input.is_contiguous(), std::ranges::max(geometry.stride) > 1,
                    uses_matrix_units(input.scalar_type())});
    const int64_t taps = c10::multiply_integers(weight.sizes().slice(2));
    return Problem{.kind = is_direct(geometry, weight) ? ProblemKind::DirectConvolution
                                                       : ProblemKind::Convolution,
                   .dtype = input.scalar_type(),
                   .variant = taps << 8 | flags,
                   .sizes = {pixels, weight.size(0), weight.size(1), output.size(-1)}};
  };
  const Autotuned tuned(pixels * weight.numel(), describe, [&] {
    std::array<at::Tensor, 3> fresh;
    std::ranges::transform(results, fresh.begin(), [](const at::Tensor& like) {
      return like.defined()
                 ? allocate_strided_tensor(like.sizes(), like.strides(), like.scalar_type())
                 : like;
    });
    run(fresh);
    std::vector<at::Tensor> computed;
    std::ranges::copy_if(fresh, std::back_inserter(computed), &at::Tensor::defined);
    return computed;
  });
  run(results);
}

}  // namespace

at::Tensor convolution_overrideable(const at::Tensor& input, const at::Tensor& weight,
                                    const std::optional<at::Tensor>& bias, at::IntArrayRef stride,
                                    at::IntArrayRef padding, at::IntArrayRef dilation,
                                    bool transposed, at::IntArrayRef output_padding,
                                    int64_t groups) {
  const ConvolutionGeometry geometry{stride, padding, dilation, groups};
  const auto sizes = checked_output_sizes(geometry, input, weight, transposed, output_padding);
  const at::Tensor addend = bias.value_or(at::Tensor());
  check_dtype("bias", addend, input);
  TORCH_CHECK(!addend.defined() || addend.sizes() == at::IntArrayRef(sizes[1]),
              "convolution: expected a bias of ", sizes[1], " elements, but got ", addend.sizes());

  at::Tensor output = allocate_tensor(sizes, input.scalar_type(), result_format(input, weight));
  run_tuned(geometry, input, weight, output, transposed, {output}, [&](const auto& results) {
    convolve(geometry, input, weight, addend, results[0], transposed);
  });
  return output;
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_backward_overrideable(
    const at::Tensor& grad_output, const at::Tensor& input, const at::Tensor& weight,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
    at::IntArrayRef output_padding, int64_t groups, std::array<bool, 3> output_mask) {
  const ConvolutionGeometry geometry{stride, padding, dilation, groups};
  const auto sizes = checked_output_sizes(geometry, input, weight, transposed, output_padding);
  check_dtype("grad_output", grad_output, input);
  TORCH_CHECK(grad_output.sizes() == at::IntArrayRef(sizes),
              "convolution: expected grad_output of size ", at::IntArrayRef(sizes), ", but got ",
              grad_output.sizes());

  const at::MemoryFormat format = result_format(input, weight);
  at::Tensor grad_input;
  at::Tensor grad_weight;
  at::Tensor grad_bias;
  if (output_mask[0]) {
    grad_input = allocate_tensor(input.sizes(), input.scalar_type(), format);
  }
  if (output_mask[1]) {
    grad_weight = allocate_tensor(weight.sizes(), weight.scalar_type(), format);
  }
  if (output_mask[0] || output_mask[1]) {
    run_tuned(geometry, input, weight, grad_output, transposed,
              {at::Tensor(), grad_input, grad_weight}, [&](const auto& results) {
                convolve_backward(geometry, {input, weight, grad_output, results[1], results[2]},
                                  transposed);
              });
  }
  if (output_mask[2]) {
    View::Extents dims{0};
    for (int64_t dim = 2; dim < grad_output.dim(); ++dim) {
      dims.push_back(dim);
    }
    grad_bias = grad_output.sum(at::IntArrayRef(dims), /*keepdim=*/false, input.scalar_type());
  }
  return {grad_input, grad_weight, grad_bias};
}

}  // namespace torch_vk::ops
