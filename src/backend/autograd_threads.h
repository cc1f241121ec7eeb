// Autograd's own threads may still hold a finished backward pass, and so Python's objects. One that
// frees them after Python has begun to shut down aborts the process.

#pragma once

#include <c10/core/Device.h>

namespace torch_vk {

/// Remembers whether the caller is autograd's thread for the device.
void note_autograd_thread(c10::DeviceIndex index);

/// Waits until those threads have let go. The caller must not hold Python's lock.
void drain_autograd_threads();

}  // namespace torch_vk
