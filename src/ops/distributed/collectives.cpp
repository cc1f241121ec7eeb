// torch.distributed's operators run on the host's backend, on copies in pinned memory. A call waits
// for its inputs, so that every rank starts its collectives in the order of the calls; the exchange
// then goes on in the background.

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <algorithm>
#include <set>
#include <span>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "backend/map_tensors.h"
#include "kernel/current_device.h"
#include "ops/distributed/staged_work.h"

namespace torch_vk::ops {
namespace {

/// A group that was made for the accelerator alone has its Gloo under that device only.
void offer_backend_to_host(c10d::ProcessGroup& group) {
  if (std::ranges::none_of(group.getDeviceTypes(), &c10::Device::is_cpu)) {
    group.setBackend(c10::kCPU, c10d::ProcessGroup::GLOO, group.getBackend(c10::kPrivateUse1));
  }
}

void run_staged(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const size_t first = stack->size() - schema.arguments().size();
  const auto staging = std::make_shared<Staging>();
  std::set<c10::DeviceIndex> devices;
  for (size_t i = 0; i < schema.arguments().size(); ++i) {
    const std::string& name = schema.arguments()[i].name();
    c10::IValue& value = (*stack)[first + i];
    if (name == "process_group") {
      offer_backend_to_host(*value.toCustomClass<c10d::ProcessGroup>());
    }
    // The schemas do not mark what is written.
    const bool is_read = !name.starts_with("output") && !schema.name().starts_with("c10d::recv");
    const bool is_written = !name.starts_with("input") && schema.name() != "c10d::send";
    value = map_tensors(value, [&](const at::Tensor& tensor) {
      if (!tensor.is_privateuseone()) {
        return tensor;
      }
      const c10::DeviceGuard guard(tensor.device());
      devices.insert(tensor.device().index());
      return staging->stand_in_for(tensor, is_read, is_written);
    });
  }
  for (const c10::DeviceIndex index : devices) {
    gpu::device(index).await_pinned(gpu::Use::Read);
  }

  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  for (c10::IValue& result : std::span(*stack).subspan(first)) {
    if (result.isCustomClass()) {
      result = c10::intrusive_ptr<c10d::Work>(
          c10::make_intrusive<StagedWork>(result.toCustomClass<c10d::Work>(), staging));
    } else {
      result =
          map_tensors(result, [&](const at::Tensor& host) { return staging->original_of(host); });
    }
  }
}

struct IgnoreWarnings final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// PyTorch's own kernels would hand device memory to Gloo. It warns when they are replaced.
TORCH_LIBRARY_IMPL(c10d, PrivateUse1, library) {
  IgnoreWarnings ignore;
  const c10::WarningUtils::WarningHandlerGuard quiet(&ignore);
  for (const char* name :
       {"_allgather_base_", "_reduce_scatter_base_", "allgather_", "allgather_coalesced_",
        "allgather_into_tensor_coalesced_", "allreduce_", "allreduce_coalesced_", "alltoall_",
        "alltoall_base_", "barrier", "broadcast_", "gather_", "recv_", "recv_any_source_",
        "reduce_", "reduce_scatter_", "reduce_scatter_tensor_coalesced_", "scatter_", "send"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&run_staged>());
  }
}

}  // namespace
}  // namespace torch_vk::ops
