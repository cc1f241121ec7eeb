#pragma once

#include <variant>
#include <vector>

#include "gpu/kernel.h"
#include "gpu/vulkan.h"

namespace torch_vk::gpu {

struct Pipeline {
  vk::Pipeline handle;
  vk::PipelineLayout layout;
};

/// Commands that the driver has not yet seen.
struct Batch {
  struct Barrier {};
  struct Run {
    const Kernel* kernel;
    uint64_t workgroups;
    uint32_t argument_bytes;
    uint32_t fills;
  };
  /// Zeros stand in for what a kernel that does not compile would have written, so that the later
  /// kernels of its operator find no stray index there.
  struct Fill {
    vk::Buffer buffer;
    uint64_t offset;
    uint64_t bytes;
  };
  struct Copy {
    vk::Buffer source;
    vk::Buffer target;
    vk::BufferCopy range;
  };
  struct Stamp {
    vk::QueryPool pool;
    uint32_t query;
  };

  std::vector<std::variant<Barrier, Run, Copy, Stamp>> commands;
  // These belong to each Run in turn.
  std::vector<std::byte> arguments;
  std::vector<Fill> fills;

  /// Waits for kernels that are compiling. Ends with a barrier for later batches and the host.
  void record(vk::CommandBuffer buffer, bool dispatches_run_in_turn) const;
};

}  // namespace torch_vk::gpu
