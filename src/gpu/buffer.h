#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

#include "gpu/adapter.h"
#include "gpu/vulkan.h"

namespace torch_vk::gpu {

/// An opened device.
struct Context {
  const Adapter& adapter;
  vk::Device device;

  /// MoltenVK lists a buffer from its creation, and may meet it half made while it encodes.
  std::unique_lock<std::mutex> lock_buffer_list() const {
    return adapter.is_moltenvk() ? std::unique_lock(buffer_list) : std::unique_lock<std::mutex>();
  }
  mutable std::mutex buffer_list;
};

enum class BufferUse : uint8_t {
  Tensors,    ///< device memory that kernels address
  Arguments,  ///< written by the host, read by kernels
  Reports,    ///< written by kernels, read by the host
  Transfers,  ///< host memory that only copies touch
};

/// One Vulkan buffer on memory of its own.
class Buffer {
 public:
  Buffer(const Context& context, uint64_t bytes, BufferUse use, std::optional<uint32_t> heap = {});

  vk::Buffer handle() const { return *buffer_; }
  uint64_t size() const { return size_; }
  /// What a kernel dereferences; 0 for transfer buffers.
  uint64_t device_address() const { return device_address_; }
  /// What the host dereferences; null for tensor buffers, unless memory is unified.
  std::byte* mapping() const { return mapping_; }

 private:
  vk::UniqueDeviceMemory memory_;
  vk::UniqueBuffer buffer_;
  uint64_t size_;
  uint64_t device_address_ = 0;
  std::byte* mapping_ = nullptr;
};

/// A position in a buffer.
struct Location {
  const Buffer* buffer;
  uint64_t offset;

  std::byte* mapping() const { return buffer->mapping() + offset; }
  uint64_t device_address() const { return buffer->device_address() + offset; }
};

}  // namespace torch_vk::gpu
