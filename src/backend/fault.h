#pragma once

#include <cstdint>

#include "gpu/device.h"

namespace torch_vk {

/// Something that only a kernel can find wrong, and the exception that the CPU raises for it.
/// Must be a constant with static storage.
struct FaultKind {
  enum class Raises : uint8_t { IndexError, RuntimeError };

  Raises raises;
  /// {value} and {limit} stand for the arguments of report_fault().
  const char* message;
};

/// The number under which the running operator reports this kind of fault.
int64_t fault_site(const FaultKind& kind);

/// Throws the fault that finished work has reported, if any. Every wait ends with this.
void raise_pending_fault(gpu::Device& device);

/// Waits for all the device's work.
void synchronize(gpu::Device& device);

}  // namespace torch_vk
