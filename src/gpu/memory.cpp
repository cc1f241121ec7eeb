#include "gpu/memory.h"

#include <algorithm>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

std::unique_ptr<Buffer> try_allocate(const Context& context, uint64_t bytes, BufferUse use,
                                     std::optional<uint32_t> heap = {}) {
  try {
    return std::make_unique<Buffer>(context, bytes, use, heap);
  } catch (const vk::OutOfDeviceMemoryError&) {
    return nullptr;
  } catch (const vk::OutOfHostMemoryError&) {
    return nullptr;
  } catch (const vk::SystemError& error) {
    throw Error(std::string("the Vulkan driver failed to allocate memory: ") + error.what());
  }
}

}  // namespace

DeviceMemory::DeviceMemory(const Context& context, Queue& queue, int device_index)
    : context_(context),
      queue_(queue),
      device_index_(device_index),
      allocator_(*this, context.adapter.capabilities().max_buffer_bytes) {}

Location DeviceMemory::locate(Address address) const {
  const uint32_t block = block_of(address);
  if (!is_device_address(address) || device_of(address) != device_index_ || block >= kMaxBlocks ||
      !blocks_[block]) {
    throw Error("a tensor's data is not in this device's memory");
  }
  return {blocks_[block].get(), offset_of(address)};
}

std::optional<uint64_t> DeviceMemory::acquire(uint64_t bytes) {
  const auto block =
      static_cast<uint32_t>(std::find(blocks_.begin(), blocks_.end(), nullptr) - blocks_.begin());
  for (const Adapter::Heap& heap : context_.adapter.heaps()) {
    if (block < kMaxBlocks &&
        bytes <= (ignores_budget_ ? heap.bytes : context_.adapter.free_memory(heap))) {
      blocks_[block] = try_allocate(context_, bytes, BufferUse::Tensors, heap.index);
      if (blocks_[block]) {
        return block_address(device_index_, block);
      }
    }
  }
  return std::nullopt;
}

void DeviceMemory::set_fraction(double fraction) {
  const auto recommended = static_cast<double>(context_.adapter.capabilities().recommended_bytes);
  allocator_.set_limit(fraction == 0 ? UINT64_MAX : static_cast<uint64_t>(fraction * recommended));
  ignores_budget_ = fraction == 0 || fraction > 1;
}

uint64_t DeviceMemory::free_bytes() const {
  uint64_t bytes = 0;
  for (const Adapter::Heap& heap : context_.adapter.heaps()) {
    bytes += context_.adapter.free_memory(heap);
  }
  return bytes;
}

void DeviceMemory::release(uint64_t block) {
  // MoltenVK can lose the device if even an unused buffer goes while work is in flight.
  queue_.while_idle([&] { blocks_[block_of(block)].reset(); });
}

PinnedMemory::PinnedMemory(const Context& context, Queue& queue)
    : context_(context),
      queue_(queue),
      allocator_(*this, context.adapter.capabilities().max_buffer_bytes) {}

void* PinnedMemory::allocate(uint64_t bytes) {
  reclaim();
  return reinterpret_cast<void*>(allocator_.allocate(bytes));
}

void PinnedMemory::free(void* pointer) {
  const std::scoped_lock lock(retired_mutex_);
  retired_.push_back({reinterpret_cast<uint64_t>(pointer), queue_.end()});
}

void PinnedMemory::reclaim() {
  const std::scoped_lock lock(retired_mutex_);
  while (!retired_.empty() && queue_.reached(retired_.front().position)) {
    allocator_.free(retired_.front().address);
    retired_.pop_front();
  }
  if (!retired_.empty()) {
    queue_.flush();  // or the position might never be reached
  }
}

std::optional<Location> PinnedMemory::locate(const void* pointer) const {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  const std::scoped_lock lock(blocks_mutex_);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) {
    return std::nullopt;
  }
  const auto& [start, buffer] = *std::prev(after);
  if (address - start >= buffer->size()) {
    return std::nullopt;
  }
  return Location{buffer.get(), address - start};
}

std::optional<uint64_t> PinnedMemory::acquire(uint64_t bytes) {
  std::unique_ptr<Buffer> buffer = try_allocate(context_, bytes, BufferUse::Transfers);
  if (!buffer) {
    return std::nullopt;
  }
  const auto address = reinterpret_cast<uint64_t>(buffer->mapping());
  const std::scoped_lock lock(blocks_mutex_);
  blocks_.emplace(address, std::move(buffer));
  return address;
}

void PinnedMemory::release(uint64_t block) {
  queue_.while_idle([&] {
    const std::scoped_lock lock(blocks_mutex_);
    blocks_.erase(block);
  });
}

}  // namespace torch_vk::gpu
