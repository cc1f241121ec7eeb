#pragma once

#include <cstdint>
#include <functional>

namespace torch_vk {

/// Selects the random numbers of one operator: Philox's key, and half of its counter.
/// The other half is the element's index.
struct PhiloxState {
  uint64_t seed;
  uint64_t offset;
};

/// During a capture: a stand-in for what `read` gives at this point of each replay, and for `now`
/// before the first.
PhiloxState defer_philox(PhiloxState now, std::function<PhiloxState()> read);

/// What a stand-in stands for at present. Any other state stays as it is.
PhiloxState resolve_philox(PhiloxState state);

}  // namespace torch_vk
