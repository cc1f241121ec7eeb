#pragma once

#include <variant>
#include <vector>

#include "gpu/vulkan.h"

namespace torch_vk::gpu {

struct Kernel {
  vk::Pipeline pipeline;
  vk::PipelineLayout layout;
};

/// Commands that the driver has not yet seen.
struct Batch {
  struct Barrier {};
  struct Run {
    Kernel kernel;
    uint64_t groups;
    uint32_t argument_bytes;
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
  /// The push constants of each Run in turn.
  std::vector<std::byte> arguments;

  /// Ends with a barrier for later batches and the host.
  void record(vk::CommandBuffer buffer) const;
};

}  // namespace torch_vk::gpu
