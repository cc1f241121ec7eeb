#include "engines/elementwise/sweep.h"

#include <algorithm>

namespace torch_vk {
namespace {

/// Only a guess at what the cache holds: another kernel may have written there since.
thread_local gpu::Address swept_down = 0;

}  // namespace

void note_sweep(gpu::Address address, Sweep sweep) {
  swept_down = sweep == Sweep::Down ? address : 0;
}

void bind_sweep(Launch& launch, int64_t workgroups, std::span<const gpu::Address> inputs,
                gpu::Address output) {
  const bool down = tuning().alternate_sweeps != 0 && !inputs.empty() &&
                    (swept_down == 0 || std::ranges::find(inputs, swept_down) == inputs.end());
  note_sweep(output, down ? Sweep::Down : Sweep::Up);
  launch.index("sweep_start", down ? workgroups - 1 : 0);
}

}  // namespace torch_vk
