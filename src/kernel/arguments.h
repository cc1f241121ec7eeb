#pragma once

#include <c10/util/ArrayRef.h>
#include <c10/util/SmallVector.h>

#include <cstddef>
#include <optional>

#include "gpu/access.h"
#include "gpu/address.h"
#include "gpu/fault.h"
#include "kernel/description.h"

namespace torch_vk {

/// What changes from one launch of a kernel to the next.
struct Arguments {
  /// Addresses, sizes, strides and the bits of scalars, in the order of the parameters.
  c10::SmallVector<int64_t, 96> values;
  c10::SmallVector<gpu::Access, 12> accesses;
  /// Set if the kernel may fault.
  std::optional<gpu::Check> check;
  /// Which of the values is a Philox seed, with its offset after it.
  std::optional<size_t> philox;
  /// Only during a capture: each access's tensor, for which the values have a placeholder.
  c10::SmallVector<gpu::Address, 0> addresses;
};

using PackedArguments = c10::SmallVector<std::byte, 2048>;

/// The values as the struct that program_for() declares.
PackedArguments pack(const Description& description, c10::ArrayRef<int64_t> values);

size_t packed_size(const Description& description);

}  // namespace torch_vk
