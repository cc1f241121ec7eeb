// The boxed kernels that several lists of codegen/operators/ name.

#pragma once

#include <torch/library.h>

#include <string_view>

namespace torch_vk::ops {

torch::CppFunction fallthrough(std::string_view name);
/// The CPU's kernel, for an operator of which that only calls others.
torch::CppFunction device_neutral_kernel(std::string_view name);
torch::CppFunction cpu_route(std::string_view name);

}  // namespace torch_vk::ops
