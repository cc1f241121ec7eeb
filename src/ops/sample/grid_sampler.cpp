#include <ATen/native/GridSamplerUtils.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "backend/torch_versions.h"
#include "generated/sample.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

struct Sampling {
  int64_t axes;
  int64_t interpolation;
  int64_t padding;
  bool align_corners;

  /// Checks the arguments, and returns the shape of the samples.
  View::Extents check(const at::Tensor& input, const at::Tensor& grid) const {
    at::native::check_grid_sampler_common(input, grid);
    if (axes == 2) {
      at::native::check_grid_sampler_2d(input, grid);
    } else {
      check_grid_sampler_3d(input, grid, interpolation);
    }
    check_dtype(grid, input.scalar_type());
    TORCH_CHECK(interpolation >= 0 && interpolation <= 2,
                "grid_sampler(): unknown interpolation mode ", interpolation);
    TORCH_CHECK(padding >= 0 && padding <= 2, "grid_sampler(): unknown padding mode ", padding);
    View::Extents shape(input.sizes());
    std::ranges::copy(grid.sizes().slice(1, axes), shape.begin() + 2);
    return shape;
  }

  /// A thread for each point of the grid.
  void run(Launch& launch, const at::Tensor& input, const at::Tensor& grid,
           const View& samples) const {
    launch.define("AXES", axes)
        .define("INTERPOLATION", interpolation)
        .define("PADDING", padding)
        .define("ALIGN_CORNERS", static_cast<int64_t>(align_corners))
        .input("image", input)
        .input("grid", grid, Describe::Strides)
        .run_over(samples.narrow(1, 0, 1));
  }
};

at::Tensor forward(const Sampling& sampling, const at::Tensor& input, const at::Tensor& grid) {
  at::Tensor out = allocate_tensor(sampling.check(input, grid), input.scalar_type());
  Launch launch("ops/sample/forward.comp", input.scalar_type());
  sampling.run(launch.output("samples", out, Describe::Strides), input, grid, out);
  return out;
}

std::tuple<at::Tensor, at::Tensor> backward(const Sampling& sampling, const at::Tensor& grad_output,
                                            const at::Tensor& input, const at::Tensor& grid,
                                            bool wants_input) {
  const at::ScalarType dtype = input.scalar_type();
  check_shape("grad_output", grad_output, sampling.check(input, grid));
  check_dtype(grad_output, dtype);
  // Sums of 16-bit floats would lose the small terms.
  const at::Tensor sums =
      wants_input ? allocate_tensor(input.sizes(), widened(dtype)).zero_() : at::Tensor();
  const at::Tensor grad_grid = allocate_tensor(grid.sizes(), dtype);
  Launch launch("ops/sample/backward.comp", dtype);
  launch.input("samples", grad_output, Describe::Strides)
      .output("grad_image", sums, Describe::Strides)
      .output("grad_grid", grad_grid, Describe::Address);
  sampling.run(launch, input, grid, grad_output);
  return {wants_input ? sums.to(dtype) : sums, grad_grid};
}

}  // namespace

at::Tensor grid_sampler_2d(const at::Tensor& input, const at::Tensor& grid,
                           int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  return forward({2, interpolation_mode, padding_mode, align_corners}, input, grid);
}

std::tuple<at::Tensor, at::Tensor> grid_sampler_2d_backward(
    const at::Tensor& grad_output, const at::Tensor& input, const at::Tensor& grid,
    int64_t interpolation_mode, int64_t padding_mode, bool align_corners,
    std::array<bool, 2> output_mask) {
  return backward({2, interpolation_mode, padding_mode, align_corners}, grad_output, input, grid,
                  output_mask[0]);
}

at::Tensor grid_sampler_3d(const at::Tensor& input, const at::Tensor& grid,
                           int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  return forward({3, interpolation_mode, padding_mode, align_corners}, input, grid);
}

std::tuple<at::Tensor, at::Tensor> grid_sampler_3d_backward(
    const at::Tensor& grad_output, const at::Tensor& input, const at::Tensor& grid,
    int64_t interpolation_mode, int64_t padding_mode, bool align_corners,
    std::array<bool, 2> output_mask) {
  return backward({3, interpolation_mode, padding_mode, align_corners}, grad_output, input, grid,
                  output_mask[0]);
}

// PyTorch offers these two to every device, though they read their tensors on the host.

at::Tensor _grid_sampler_2d_cpu_fallback(const at::Tensor& input, const at::Tensor& grid,
                                         int64_t interpolation_mode, int64_t padding_mode,
                                         bool align_corners) {
  return forward({2, interpolation_mode, padding_mode, align_corners}, input, grid);
}

std::tuple<at::Tensor, at::Tensor> _grid_sampler_2d_cpu_fallback_backward(
    const at::Tensor& grad_output, const at::Tensor& input, const at::Tensor& grid,
    int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  return backward({2, interpolation_mode, padding_mode, align_corners}, grad_output, input, grid,
                  /*wants_input=*/true);
}

}  // namespace torch_vk::ops
