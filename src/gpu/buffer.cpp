#include "gpu/buffer.h"

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

using Property = vk::MemoryPropertyFlagBits;

vk::MemoryPropertyFlags required_properties(const Context& context, BufferUse use) {
  if (use != BufferUse::Tensors) {
    return Property::eHostVisible | Property::eHostCoherent;
  }
  return context.adapter.capabilities().maps_tensors ? kSharedMemory : vk::MemoryPropertyFlags();
}

uint32_t choose_memory_type(const Context& context, uint32_t allowed_types, BufferUse use,
                            std::optional<uint32_t> heap) {
  const vk::MemoryPropertyFlags required = required_properties(context, use);
  const bool read_by_kernels = use == BufferUse::Tensors || use == BufferUse::Arguments;
  const auto preferred = read_by_kernels ? Property::eDeviceLocal : Property::eHostCached;
  const auto memory = context.adapter.physical().getMemoryProperties();
  for (const vk::MemoryPropertyFlags wanted : {required | preferred, required}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed_types >> type & 1U) != 0 &&
          (!heap || memory.memoryTypes[type].heapIndex == *heap) &&
          (memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
        return type;
      }
    }
  }
  throw Error("the device has no suitable memory type");
}

}  // namespace

Buffer::Buffer(const Context& context, uint64_t bytes, BufferUse use, std::optional<uint32_t> heap)
    : size_(bytes) {
  using Usage = vk::BufferUsageFlagBits;
  // MoltenVK pays for every addressable buffer at every barrier, so staging buffers have no
  // address.
  const bool addressable = use != BufferUse::Transfers;
  vk::BufferUsageFlags usage = Usage::eTransferSrc | Usage::eTransferDst;
  if (addressable) {
    usage |= Usage::eStorageBuffer | Usage::eShaderDeviceAddress;
  }
  const vk::Device device = context.device;
  const auto lock = context.lock_buffer_list();
  buffer_ = device.createBufferUnique({.size = bytes, .usage = usage});

  const vk::MemoryRequirements needs = device.getBufferMemoryRequirements(*buffer_);
  const vk::MemoryAllocateFlagsInfo with_address{.flags =
                                                     vk::MemoryAllocateFlagBits::eDeviceAddress};
  memory_ = device.allocateMemoryUnique({
      .pNext = addressable ? &with_address : nullptr,
      .allocationSize = needs.size,
      .memoryTypeIndex = choose_memory_type(context, needs.memoryTypeBits, use, heap),
  });
  device.bindBufferMemory(*buffer_, *memory_, 0);
  if (addressable) {
    device_address_ = device.getBufferAddress({.buffer = *buffer_});
  }
  if (required_properties(context, use) & Property::eHostVisible) {
    mapping_ = static_cast<std::byte*>(device.mapMemory(*memory_, 0, vk::WholeSize));
  }
}

}  // namespace torch_vk::gpu
