#pragma once

#include <c10/core/Device.h>

namespace torch_vk {

/// For C++ programs: makes "vk" the process's accelerator, and returns its first device. Throws,
/// with the cause and the fix, if there is none.
__attribute__((visibility("default"))) c10::Device activate();

}  // namespace torch_vk
