#include "gpu/profile.h"

#include <algorithm>
#include <string>

#include "gpu/environment.h"
#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

constexpr uint64_t kGibibyte = uint64_t{1} << 30;

void limit_sizes(Capabilities& device, uint32_t shared_kibibytes, uint64_t buffer_bytes) {
  device.shared_memory_bytes = std::min(device.shared_memory_bytes, shared_kibibytes << 10);
  device.max_buffer_bytes = std::min(device.max_buffer_bytes, buffer_bytes);
}

void drop_doubles(Capabilities& device) {
  device.soft_float64 = SoftFloat64::All;
  device.float64_preserves_nan = false;
}

void share_rounding_mode(Capabilities& device) {
  if (device.float16_rounding == Float16Rounding::OwnMode) {
    device.float16_rounding = Float16Rounding::SharedMode;
  }
}

/// MoltenVK on an M1.
void limit_to_apple(Capabilities& device) {
  limit_sizes(device, 32, 4 * kGibibyte);
  drop_doubles(device);
  share_rounding_mode(device);
  device.matrix_shapes.clear();
  device.tuned_for_software = false;
}

/// A Radeon before RDNA 3, with the lower limit of its two drivers in each case.
void limit_to_amd(Capabilities& device) {
  limit_sizes(device, 32, 2 * kGibibyte);
  device.soft_float64 = std::max(device.soft_float64, SoftFloat64::DivisionAndRoot);
  share_rounding_mode(device);
  device.matrix_shapes.clear();
  device.maps_tensors = false;
  device.float32_atomic_add = false;
  device.push_constant_bytes = 128;
  device.tuned_for_software = false;
}

/// Iris Xe under Mesa.
void limit_to_intel(Capabilities& device) {
  limit_sizes(device, 64, 4 * kGibibyte - 4);
  drop_doubles(device);
  device.float16_rounding = Float16Rounding::ByHand;
  device.matrix_shapes.clear();
  device.float32_atomic_add = false;
  device.push_constant_bytes = 128;
  device.tuned_for_software = false;
}

/// The least of each feature among older AMD and Intel parts.
void limit_to_floor(Capabilities& device) {
  limit_sizes(device, 32, 2 * kGibibyte);
  drop_doubles(device);
  device.float16_rounding = Float16Rounding::ByHand;
  device.matrix_shapes.clear();
  device.maps_tensors = false;
  device.float16_arithmetic = false;
  device.float32_atomic_add = false;
  device.full_subgroups = false;
  device.subgroup_operations = {};
  device.push_constant_bytes = 128;
  device.max_workgroup_size = 256;
}

}  // namespace

void apply_profile(Capabilities& capabilities) {
  const std::string profile(environment("TORCH_VK_PROFILE"));
  if (profile == "apple") {
    limit_to_apple(capabilities);
  } else if (profile == "amd") {
    limit_to_amd(capabilities);
  } else if (profile == "intel") {
    limit_to_intel(capabilities);
  } else if (profile == "floor") {
    limit_to_floor(capabilities);
  } else if (!profile.empty()) {
    throw Error("TORCH_VK_PROFILE is '" + profile + "', but takes apple, amd, intel or floor.");
  }
}

}  // namespace torch_vk::gpu
