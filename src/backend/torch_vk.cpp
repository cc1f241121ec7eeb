#include "backend/torch_vk.h"

#include "backend/pinned_allocator.h"
#include "kernel/current_device.h"

namespace torch_vk {

c10::Device activate() {
  gpu::device(0);
  c10::register_privateuse1_backend("vk");
  replace_cuda_pinned_allocator();
  return vk_device(0);
}

}  // namespace torch_vk
