#pragma once

#include <ATen/core/Generator.h>

#include <optional>

namespace torch_vk {

/// Selects the random numbers of one operator: Philox's key, and half of its counter.
/// The other half is the element's index.
struct PhiloxState {
  uint64_t seed;
  uint64_t offset;
};

at::Generator new_generator(c10::DeviceIndex index);
/// Exists for every possible index, so that seeding opens no device.
const at::Generator& default_generator(c10::DeviceIndex index);

/// Advances the generator, or the current device's default one.
PhiloxState next_philox_state(const std::optional<at::Generator>& generator);

}  // namespace torch_vk
