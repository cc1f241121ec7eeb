#include "kernel/debugging.h"

#include "gpu/environment.h"

namespace torch_vk {

bool waits_after_launches() {
  static const bool waits = gpu::environment("TORCH_VK_DEBUG") == "1";
  return waits;
}

bool guards_allocations() {
  static const bool guards =
      waits_after_launches() || gpu::environment("TORCH_VK_DEBUG") == "guards";
  return guards;
}

}  // namespace torch_vk
