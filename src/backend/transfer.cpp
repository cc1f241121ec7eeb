#include "backend/transfer.h"

#include <vector>

#include "backend/pinned_allocator.h"
#include "gpu/registry.h"
#include "kernel/fault.h"
#include "kernel/guard_bytes.h"
#include "kernel/profiled_call.h"

namespace torch_vk {
namespace {

/// A device keeps only its own copies in order.
void await_other_device(const void* host, gpu::Address peer, gpu::Use use) {
  if (pinning_device(host) != gpu::device_of(peer)) {
    await_transfers(host, use);
  }
}

}  // namespace

void await_transfers(const void* host, gpu::Use use) {
  if (const int index = pinning_device(host); index >= 0) {
    gpu::device(index).await_pinned(use);
  }
}

void upload(const void* source, gpu::Address target, uint64_t bytes, bool deferred) {
  if (bytes > 0) {
    await_other_device(source, target, gpu::Use::Read);
    const ProfiledCall profiled([] { return "Memcpy HtoD"; }, bytes);
    gpu::device(gpu::device_of(target)).upload(source, target, bytes, deferred, profiled.label());
  }
}

void download(gpu::Address source, void* target, uint64_t bytes, bool deferred) {
  if (bytes == 0) {
    return;
  }
  // Beforehand, even if deferred: nothing could stop a read of wrong bytes once the host has them.
  raise_if_failed(source, bytes);
  await_other_device(target, source, gpu::Use::Overwrite);
  gpu::Device& device = gpu::device(gpu::device_of(source));
  const ProfiledCall profiled([] { return "Memcpy DtoH"; }, bytes);
  device.download(source, target, bytes, deferred, profiled.label());
  if (!deferred) {
    raise_if_guards_were_damaged(device);
  }
}

void copy_bytes(gpu::Address source, gpu::Address target, uint64_t bytes) {
  if (bytes == 0) {
    return;
  }
  if (gpu::device_of(source) == gpu::device_of(target)) {
    const ProfiledCall profiled([] { return "Memcpy DtoD"; }, bytes);
    gpu::device(gpu::device_of(source)).copy(source, target, bytes, profiled.label());
    return;
  }
  std::vector<std::byte> host(bytes);
  download(source, host.data(), bytes);
  upload(host.data(), target, bytes);
}

}  // namespace torch_vk
