#pragma once

#include <cstdint>
#include <string>

#include "gpu/device.h"

namespace torch_vk::gpu {

/// 0 when there is no loader, driver or usable device.
int device_count() noexcept;

/// The cause and the fix if there is no device, and otherwise empty. If there is one, this settles
/// nothing: the environment may still choose which.
std::string why_unavailable();

/// A sentence on each device that cannot be used, if others can.
std::string rejected_devices();

/// Throws an Error that names the cause and the fix when the device cannot be had.
const Capabilities& capabilities(int index);

/// Opens the device on first use, and throws like capabilities(). Devices are never closed, so
/// tensors may outlive everything else.
Device& device(int index);

/// The device if it is open and usable in this process, otherwise null.
Device* opened_device(int index) noexcept;

/// True in a child forked after a device was opened: drivers do not survive a fork.
bool in_forked_child() noexcept;

/// Waits for all open devices, so that no driver thread is running when the process ends.
void drain_devices() noexcept;

/// How often the Khronos layer has complained, with TORCH_VK_VALIDATE=1.
uint64_t validation_message_count();

}  // namespace torch_vk::gpu
