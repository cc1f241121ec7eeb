#pragma once

#include <ATen/core/Generator.h>

#include <optional>

#include "kernel/philox.h"

namespace torch_vk {

at::Generator new_generator(c10::DeviceIndex index);
/// Exists for every possible index, so that seeding opens no device.
const at::Generator& default_generator(c10::DeviceIndex index);

/// Advances the generator, or the current device's default one. During a capture each replay does
/// so, and this gives a stand-in.
PhiloxState next_philox_state(const std::optional<at::Generator>& generator);

}  // namespace torch_vk
