// What the Python package calls, as torch.ops.torch_vk. The library needs no Python API this way.

#include <torch/library.h>

#include "backend/autograd_threads.h"
#include "backend/fallback_policy.h"
#include "backend/generator.h"
#include "backend/pinned_allocator.h"
#include "kernel/current_device.h"
#include "kernel/kernel.h"

namespace torch_vk {
namespace {

c10::DeviceIndex to_index(int64_t device) {
  TORCH_CHECK(device >= -1 && device < gpu::kMaxDevices, "Invalid device index vk:", device);
  return index_or_current(static_cast<c10::DeviceIndex>(device));
}

void device_properties(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const gpu::Capabilities& capabilities = gpu::capabilities(to_index(stack->back().toInt()));
  using Element = gpu::MatrixShape::Element;
  c10::impl::GenericDict properties(c10::StringType::get(), c10::AnyType::get());
  properties.insert("name", capabilities.name);
  properties.insert("driver", capabilities.driver);
  properties.insert("is_software", capabilities.software);
  properties.insert("total_memory", static_cast<int64_t>(capabilities.memory_bytes));
  properties.insert("recommended_memory", static_cast<int64_t>(capabilities.recommended_bytes));
  properties.insert("max_buffer_size", static_cast<int64_t>(capabilities.max_buffer_bytes));
  properties.insert("multi_processor_count", static_cast<int64_t>(capabilities.compute_units));
  properties.insert("subgroup_size", static_cast<int64_t>(capabilities.subgroup_size));
  properties.insert("min_subgroup_size", int64_t{capabilities.min_subgroup_size});
  properties.insert("max_subgroup_size", int64_t{capabilities.max_subgroup_size});
  properties.insert("has_subgroup_arithmetic", capabilities.subgroup_operations.arithmetic);
  properties.insert("max_threads_per_block", int64_t{capabilities.max_workgroup_size});
  properties.insert("shared_memory_per_block", int64_t{capabilities.shared_memory_bytes});
  properties.insert("has_unified_memory", capabilities.maps_tensors);
  properties.insert("has_float_atomics", capabilities.float32_atomic_add);
  properties.insert("preserves_nan", capabilities.float32_preserves_nan);
  properties.insert("has_float64", capabilities.has_float64());
  properties.insert("has_float16_matrices", capabilities.has_matrices(Element::Float16));
  properties.insert("has_bfloat16_matrices", capabilities.has_matrices(Element::BFloat16));
  stack->back() = properties;
}

void manual_seed_all(int64_t seed) {
  for (c10::DeviceIndex index = 0; index < gpu::kMaxDevices; ++index) {
    at::Generator generator = default_generator(index);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(static_cast<uint64_t>(seed));
  }
}

void set_memory_fraction(double fraction, int64_t index) {
  gpu::device(to_index(index)).set_memory_fraction(fraction);
}

/// Throws unless the address is in the device's memory.
void check_address(int64_t address, int64_t index) {
  gpu::device(to_index(index)).kernel_address(static_cast<gpu::Address>(address));
}

c10::Dict<std::string, int64_t> fallbacks(bool with_float64) {
  c10::Dict<std::string, int64_t> counts;
  for (const auto& [name, calls] : fallback_counts(with_float64)) {
    counts.insert(name, calls);
  }
  return counts;
}

TORCH_LIBRARY(torch_vk, library) {
  library.def("why_unavailable", &gpu::why_unavailable);
  library.def("rejected_devices", &gpu::rejected_devices);
  library.def("replace_cuda_pinned_allocator", &replace_cuda_pinned_allocator);
  library.def("device_count", [] { return int64_t{gpu::device_count()}; });
  library.def("current_device", [] { return int64_t{current_index()}; });
  library.def("init", [] { current_device(); });
  library.def("is_initialized", [] { return any_device_open(); });
  library.def("in_forked_child", [] { return gpu::in_forked_child(); });
  library.def("drain", [] {
    drain_autograd_threads();
    gpu::drain_devices();
  });
  library.def("device_properties(int device) -> Dict(str, Any)",
              torch::CppFunction::makeFromBoxedFunction<&device_properties>());
  library.def("default_generator",
              [](int64_t index) { return default_generator(to_index(index)); });
  library.def("manual_seed_all", &manual_seed_all);
  library.def("set_memory_fraction", &set_memory_fraction);
  library.def("check_address", &check_address);
  library.def("fallbacks(bool with_float64=True) -> Dict(str, int)", &fallbacks);
  library.def("kernel_count", &Kernel::count);
  library.def("validation_message_count",
              [] { return static_cast<int64_t>(gpu::validation_message_count()); });
}

}  // namespace
}  // namespace torch_vk
