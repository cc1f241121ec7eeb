#include "kernel/backward_pass.h"

#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/library.h>

#include <limits>
#include <unordered_set>
#include <utility>
#include <vector>

#include "gpu/fault_tracker.h"
#include "gpu/registry.h"
#include "kernel/fault.h"
#include "kernel/recorder.h"

namespace torch_vk {
namespace {

namespace autograd = torch::autograd;

/// Waits for the last operator that can fail, which in a training step is long done.
bool any_result_failed() {
  if (current_recorder() != nullptr) {
    return true;  // In some replay one may have.
  }
  bool failed = false;
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    if (gpu::Device* device = gpu::opened_device(index)) {
      device->await_checks(gpu::Checks::New);
      failed |= device->faults().has_failed_bytes();
    }
  }
  return failed;
}

std::optional<gpu::Fault> tell_fault(const gpu::Access& access) {
  return gpu::device(gpu::device_of(access.begin))
      .faults()
      .tell_reader(access.begin, access.end, {});
}

/// Undefined off the device, and for a subclass, which may have no memory of its own.
at::Tensor values_of(const at::Tensor& gradient) {
  if (!gradient.defined() || !gradient.is_privateuseone() ||
      gradient.key_set().has(c10::DispatchKey::Python) || gradient.is_nested()) {
    return {};
  }
  if (gradient.layout() == at::kStrided) {
    return gradient;
  }
  return gradient.is_sparse() ? gradient._values() : gradient.values();
}

/// Later batches would add to a failed gradient, and fail with it. Raises if there was one.
void drop_failed_gradients(at::TensorList weights) {
  std::optional<gpu::Fault> first;
  for (const at::Tensor& weight : weights) {
    const at::Tensor gradient = values_of(weight.grad());
    if (!gradient.defined() || gradient.numel() == 0) {
      continue;
    }
    if (current_recorder() != nullptr) {
      protect_state_from(gradient);
    } else if (const auto fault = tell_fault(View(gradient).access(gpu::Use::Read))) {
      first = first.value_or(*fault);
      weight.mutable_grad().reset();
    }
  }
  if (first) {
    raise_fault(*first);
  }
}

void drop_failed_gradients_of(const std::unordered_set<autograd::Node*>& graph) {
  std::vector<at::Tensor> weights;
  for (const autograd::Node* node : graph) {
    if (const auto* leaf = dynamic_cast<const autograd::AccumulateGrad*>(node)) {
      weights.push_back(leaf->variable);
    }
  }
  drop_failed_gradients(weights);
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("any_result_failed", &any_result_failed);
  library.def("drop_failed_gradients(Tensor[] weights) -> ()", &drop_failed_gradients);
}

}  // namespace

bool in_backward_pass() { return autograd::get_current_graph_task_id() >= 0; }

bool starts_backward_pass() {
  thread_local int last_pass = -1;
  const int pass = autograd::get_current_graph_task_id();
  return pass >= 0 && std::exchange(last_pass, pass) != pass;
}

bool in_builtin_derivative() {
  const auto node = autograd::get_current_node();
  return dynamic_cast<autograd::TraceableFunction*>(node.get()) != nullptr &&
         node->tensor_pre_hooks().empty() && node->pre_hooks().empty() &&
         node->post_hooks().empty();
}

void protect_gradients(gpu::Device& device, std::span<const gpu::Access> accesses) {
  if (!in_backward_pass()) {
    return;
  }
  const auto* graph = autograd::get_current_graph_task_nodes_in_graph();
  // A new gradient is looked at when the pass ends, so that the device stays busy meanwhile...
  if (starts_backward_pass()) {
    device.submit_checks();
    autograd::Engine::get_default_engine().queue_callback([graph] {
      if (any_result_failed()) {
        drop_failed_gradients_of(*graph);
      }
    });
  }
  // ...but one that holds earlier batches would be lost by then.
  const auto node = autograd::get_current_node();
  // A leaf has the last sequence number, which is quicker to test than its type.
  if (node == nullptr || node->sequence_nr() != std::numeric_limits<uint64_t>::max()) {
    return;
  }
  const auto* leaf = dynamic_cast<const autograd::AccumulateGrad*>(node.get());
  if (leaf == nullptr || !leaf->variable.grad().defined() || !any_result_failed()) {
    return;
  }
  for (const gpu::Access& access : accesses) {
    if (const auto fault = access.use == gpu::Use::Read ? tell_fault(access) : std::nullopt) {
      drop_failed_gradients_of(*graph);
      raise_fault(*fault);
    }
  }
}

}  // namespace torch_vk
