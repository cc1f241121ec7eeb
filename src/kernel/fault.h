#pragma once

#include <cstdint>

#include "gpu/device.h"
#include "kernel/view.h"

namespace torch_vk {

/// Something that only a kernel can find wrong, and the exception that the CPU raises for it.
/// Must be a constant with static storage.
struct FaultKind {
  enum class Raises : uint8_t { IndexError, RuntimeError };

  Raises raises;
  /// {value} and {limit} stand for the arguments of report_fault(), and {number} for that of
  /// report_number().
  const char* message;
};

/// Who must hear of a fault. Empty in one of autograd's threads, which works for whoever called
/// backward().
gpu::ThreadToken calling_thread();

/// The running operator's check for this kind of fault.
gpu::Check check_for(const FaultKind& kind);

/// Its check for a kernel that has none but is still compiling.
gpu::Check check_of_compilation();

/// Throws the CPU's exception.
[[noreturn]] void raise_fault(const gpu::Fault& fault);

/// Precedes every read by the host: throws if the bytes were computed from a failed operator.
void raise_if_failed(gpu::Address address, uint64_t bytes);

/// The same, on the current device, for what is about to go into a model's lasting state, which the
/// CPU's exception would have kept it from. It waits for the last operator that can fail, and not
/// for the tensor.
void protect_state_from(const View& tensor);

/// Throws the oldest fault up to a position that has been reached, of those that the calling
/// thread caused and has not been told.
void raise_untold_fault(gpu::Device& device, gpu::Position position);

/// Waits for all the device's work, and then does that.
void synchronize(gpu::Device& device);

}  // namespace torch_vk
