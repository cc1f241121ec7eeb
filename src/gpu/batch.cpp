#include "gpu/batch.h"

#include <utility>

#include "gpu/dispatch.h"

namespace torch_vk::gpu {
namespace {

void place_barrier(vk::CommandBuffer commands, bool for_host) {
  using Stage = vk::PipelineStageFlagBits;
  using Flag = vk::AccessFlagBits;
  const vk::PipelineStageFlags stages = Stage::eComputeShader | Stage::eTransfer;
  const vk::AccessFlags writes = Flag::eShaderWrite | Flag::eTransferWrite;
  const vk::AccessFlags all = writes | Flag::eShaderRead | Flag::eTransferRead;
  const vk::MemoryBarrier barrier{.srcAccessMask = writes,
                                  .dstAccessMask = for_host ? all | Flag::eHostRead : all};
  commands.pipelineBarrier(stages, for_host ? stages | Stage::eHost : stages, {}, barrier, {}, {});
}

struct Recorder {
  vk::CommandBuffer buffer;
  const std::byte* arguments;
  const Batch::Fill* fills;
  bool dispatches_run_in_turn;
  vk::Pipeline bound;
  // Since the last barrier that was placed.
  bool only_dispatches = true;
  bool owes_barrier = false;

  /// In MoltenVK each barrier costs a new encoder, so one between dispatches is put off.
  void operator()(Batch::Barrier /*barrier*/) {
    owes_barrier = true;
    if (!dispatches_run_in_turn || !only_dispatches) {
      settle();
    }
  }

  void settle() {
    if (std::exchange(owes_barrier, false)) {
      place_barrier(buffer, /*for_host=*/false);
      only_dispatches = true;
    }
  }

  void leave_dispatches() {
    settle();
    only_dispatches = false;
  }

  void operator()(const Batch::Run& run) {
    const std::byte* pushed = std::exchange(arguments, arguments + run.argument_bytes);
    const std::span own_fills(std::exchange(fills, fills + run.fills), run.fills);
    run.kernel->wait();
    const Pipeline* pipeline = run.kernel->pipeline;
    if (pipeline == nullptr) {
      leave_dispatches();
      for (const Batch::Fill& fill : own_fills) {
        buffer.fillBuffer(fill.buffer, fill.offset, fill.bytes, 0);
      }
      return;
    }
    if (std::exchange(bound, pipeline->handle) != pipeline->handle) {
      buffer.bindPipeline(vk::PipelineBindPoint::eCompute, bound);
    }
    buffer.pushConstants(pipeline->layout, vk::ShaderStageFlagBits::eCompute, 0, run.argument_bytes,
                         pushed);
    const uint64_t rows = (run.workgroups + kMaxWorkgroupsPerAxis - 1) / kMaxWorkgroupsPerAxis;
    buffer.dispatch(static_cast<uint32_t>((run.workgroups + rows - 1) / rows),
                    static_cast<uint32_t>(rows), 1);
  }

  void operator()(const Batch::Copy& copy) {
    leave_dispatches();
    buffer.copyBuffer(copy.source, copy.target, copy.range);
  }

  void operator()(const Batch::Stamp& stamp) {
    leave_dispatches();
    buffer.resetQueryPool(stamp.pool, stamp.query, 1);
    buffer.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, stamp.pool, stamp.query);
  }
};

}  // namespace

void Batch::record(vk::CommandBuffer buffer, bool dispatches_run_in_turn) const {
  buffer.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
  Recorder recorder{buffer, arguments.data(), fills.data(), dispatches_run_in_turn, {}};
  for (const auto& command : commands) {
    std::visit(recorder, command);
  }
  place_barrier(buffer, /*for_host=*/true);
  buffer.end();
}

}  // namespace torch_vk::gpu
