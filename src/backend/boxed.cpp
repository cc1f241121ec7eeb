#include "backend/boxed.h"

#include "backend/fallback.h"

namespace torch_vk::ops {

torch::CppFunction fallthrough(std::string_view /*name*/) {
  return torch::CppFunction::makeFallthrough();
}

torch::CppFunction device_neutral_kernel(std::string_view /*name*/) {
  return torch::CppFunction::makeFromBoxedFunction<&run_cpu_kernel_on_device>();
}

torch::CppFunction cpu_route(std::string_view /*name*/) {
  return torch::CppFunction::makeFromBoxedFunction<&boxed_fallback>();
}

}  // namespace torch_vk::ops
