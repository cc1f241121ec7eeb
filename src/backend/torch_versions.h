// Where PyTorch's C++ interfaces differ between the versions that we serve. Operators that only
// some versions have are marked in codegen/operators/.

#pragma once

#include <ATen/native/GridSamplerUtils.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/headeronly/version.h>

// Named tensors left set_output_strided() in PyTorch 2.13.
#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 13
#define TORCH_VK_NAMES_PARAMETER , at::DimnameList /*names*/
#define TORCH_VK_NAMES_ARGUMENT , at::DimnameList()
#else
#define TORCH_VK_NAMES_PARAMETER
#define TORCH_VK_NAMES_ARGUMENT
#endif

#if __has_include(<ATen/core/GraphImplInterface.h>)
#define TORCH_VK_HAS_GRAPH_INTERFACE 1
#else
#define TORCH_VK_HAS_GRAPH_INTERFACE 0
#endif

namespace torch_vk {

/// The flag was BACKEND_DEFAULT, and has become the bit TIMING.
inline bool asks_for_timing(c10::EventFlag flag) { return (static_cast<int>(flag) & 1) != 0; }

/// Versions that take the mode refuse the bicubic one.
template <typename Tensor>
void check_grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t mode) {
  if constexpr (requires { at::native::check_grid_sampler_3d(input, grid, mode); }) {
    at::native::check_grid_sampler_3d(input, grid, mode);
  } else {
    at::native::check_grid_sampler_3d(input, grid);
  }
}

}  // namespace torch_vk
