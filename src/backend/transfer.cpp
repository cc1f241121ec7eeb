#include "backend/transfer.h"

#include <vector>

#include "backend/pinned_allocator.h"
#include "gpu/registry.h"
#include "kernel/fault.h"
#include "kernel/guard_bytes.h"
#include "kernel/profiled_call.h"
#include "kernel/recorder.h"

namespace torch_vk {
namespace {

/// A device keeps only its own copies in order.
void await_other_device(const void* host, gpu::Address peer, gpu::Use use) {
  if (pinning_device(host) != gpu::device_of(peer)) {
    await_transfers(host, use);
  }
}

bool is_pinned(const void* host, uint64_t bytes) {
  return pinning_device(host) >= 0 &&
         pinning_device(static_cast<const std::byte*>(host) + bytes - 1) >= 0;
}

/// As on CUDA, a replay uses the host's memory as it is by then, and the program must keep it.
template <typename Copy>
void record_transfer(const void* host, gpu::Address address, uint64_t bytes, bool deferred,
                     const Copy& copy) {
  if (!deferred || !is_pinned(host, bytes)) {
    refuse_in_capture(
        "reading a value, or a copy to or from the CPU that is not pinned and non-blocking,");
  }
  run_or_record({{address}}, [=](Recorder::Addresses at) {
    TORCH_CHECK(is_pinned(host, bytes), "The pinned memory that this graph copies has been freed");
    copy(at[0]);
  });
}

}  // namespace

void await_transfers(const void* host, gpu::Use use) {
  if (const int index = pinning_device(host); index >= 0) {
    gpu::device(index).await_pinned(use);
  }
}

void upload(const void* source, gpu::Address target, uint64_t bytes, bool deferred) {
  if (bytes > 0 && current_recorder() != nullptr) [[unlikely]] {
    record_transfer(source, target, bytes, deferred,
                    [=](gpu::Address moved) { upload(source, moved, bytes, deferred); });
  } else if (bytes > 0) {
    await_other_device(source, target, gpu::Use::Read);
    const ProfiledCall profiled([] { return "Memcpy HtoD"; }, bytes);
    gpu::device(gpu::device_of(target)).upload(source, target, bytes, deferred, profiled.label());
  }
}

void download(gpu::Address source, void* target, uint64_t bytes, bool deferred) {
  if (bytes == 0) {
    return;
  }
  if (current_recorder() != nullptr) [[unlikely]] {
    record_transfer(target, source, bytes, deferred,
                    [=](gpu::Address moved) { download(moved, target, bytes, deferred); });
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
    run_or_record({{source, target}}, [bytes](Recorder::Addresses at) {
      const ProfiledCall profiled([] { return "Memcpy DtoD"; }, bytes);
      gpu::device(gpu::device_of(at[0])).copy(at[0], at[1], bytes, profiled.label());
    });
    return;
  }
  std::vector<std::byte> host(bytes);
  download(source, host.data(), bytes);
  upload(host.data(), target, bytes);
}

}  // namespace torch_vk
