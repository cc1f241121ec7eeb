#include "backend/torch_vk.h"

#include <cstdlib>

#include "backend/current_device.h"

namespace torch_vk {

c10::Device activate() {
  gpu::device(0);
  c10::register_privateuse1_backend("vk");
  // Registered after the driver was loaded, so it runs before the driver's own clean-up.
  [[maybe_unused]] static const int drains_at_exit = std::atexit(gpu::drain_devices);
  return vk_device(0);
}

}  // namespace torch_vk
