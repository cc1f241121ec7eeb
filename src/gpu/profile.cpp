#include "gpu/profile.h"

#include <algorithm>
#include <string>

#include "gpu/environment.h"
#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

/// MoltenVK on an M1.
void limit_to_apple(Capabilities& device) {
  device.soft_float64 = SoftFloat64::All;
  device.float64_preserves_nan = false;
  device.matrix_shapes.clear();
  device.shared_memory_bytes = std::min(device.shared_memory_bytes, uint32_t{32} << 10);
  device.max_buffer_bytes = std::min(device.max_buffer_bytes, uint64_t{4} << 30);
}

/// The least of each feature among older AMD and Intel parts.
void limit_to_floor(Capabilities& device) {
  limit_to_apple(device);
  device.maps_tensors = false;
  device.float16_arithmetic = false;
  device.float16_rounds_to_even = false;
  device.float32_atomic_add = false;
  device.full_subgroups = false;
  device.subgroup_operations = {};
  device.push_constant_bytes = 128;
  device.max_workgroup_size = 256;
  device.max_buffer_bytes = std::min(device.max_buffer_bytes, uint64_t{2} << 30);
}

}  // namespace

void apply_profile(Capabilities& capabilities) {
  const std::string profile(environment("TORCH_VK_PROFILE"));
  if (profile == "apple") {
    limit_to_apple(capabilities);
  } else if (profile == "floor") {
    limit_to_floor(capabilities);
  } else if (!profile.empty()) {
    throw Error("TORCH_VK_PROFILE is '" + profile + "', but takes apple or floor.");
  }
}

}  // namespace torch_vk::gpu
