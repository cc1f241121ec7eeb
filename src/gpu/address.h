#pragma once

#include <cstdint>

namespace torch_vk::gpu {

/// A place in device memory, as the host holds it: tag, device, block and offset in one word.
/// Offsets can be added to it as to a pointer, but no processor can dereference it. Real
/// addresses would not do: a software driver's are host pointers, and would hide the very bugs
/// that crash on a GPU.
using Address = uint64_t;

inline constexpr int kMaxDevices = 16;
inline constexpr uint32_t kMaxBlocks = 4000;  // drivers may allow as few as 4096 allocations
inline constexpr uint64_t kMaxBlockBytes = uint64_t{1} << 40;

/// Bit 62 makes the pointer invalid on x86-64, and bit 54 on Arm, which ignores the top byte.
inline constexpr Address kAddressTag = (Address{1} << 62) | (Address{1} << 54);

constexpr Address block_address(int device, uint32_t block) {
  return kAddressTag | (static_cast<Address>(device) << 56) | (block * kMaxBlockBytes);
}
constexpr bool is_device_address(Address address) { return (address & kAddressTag) == kAddressTag; }
constexpr int device_of(Address address) { return static_cast<int>(address >> 56) % kMaxDevices; }
constexpr uint32_t block_of(Address address) { return (address / kMaxBlockBytes) % 4096; }
constexpr uint64_t offset_of(Address address) { return address % kMaxBlockBytes; }

}  // namespace torch_vk::gpu
