#include "backend/transfer.h"

#include <vector>

#include "backend/fault.h"
#include "gpu/registry.h"

namespace torch_vk {

void upload(const void* source, gpu::Address target, uint64_t bytes, bool deferred) {
  if (bytes > 0) {
    gpu::device(gpu::device_of(target)).upload(source, target, bytes, deferred);
  }
}

void download(gpu::Address source, void* target, uint64_t bytes, bool deferred) {
  if (bytes == 0) {
    return;
  }
  gpu::Device& device = gpu::device(gpu::device_of(source));
  device.download(source, target, bytes, deferred);
  if (!deferred) {
    raise_pending_fault(device);
  }
}

void copy_bytes(gpu::Address source, gpu::Address target, uint64_t bytes) {
  if (bytes == 0) {
    return;
  }
  if (gpu::device_of(source) == gpu::device_of(target)) {
    gpu::device(gpu::device_of(source)).copy(source, target, bytes);
    return;
  }
  std::vector<std::byte> host(bytes);
  download(source, host.data(), bytes);
  upload(host.data(), target, bytes);
}

}  // namespace torch_vk
