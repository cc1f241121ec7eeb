#include "kernel/current_device.h"

namespace torch_vk {

c10::DeviceIndex& current_index() noexcept {
  thread_local c10::DeviceIndex index = 0;
  return index;
}

bool any_device_open() noexcept {
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    if (gpu::opened_device(index) != nullptr) {
      return true;
    }
  }
  return false;
}

}  // namespace torch_vk
