#include "backend/autograd_threads.h"

#include <ATen/ops/empty.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/graph_task.h>

#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "kernel/current_device.h"

namespace torch_vk {
namespace {

std::array<std::atomic<bool>, gpu::kMaxDevices> has_autograd_thread{};

void run_empty_backward(c10::DeviceIndex index) {
  const at::Tensor leaf = at::empty({0}, vk_device(index)).requires_grad_();
  torch::autograd::grad({leaf.alias()}, {leaf}, {leaf.detach()});
}

}  // namespace

void note_autograd_thread(c10::DeviceIndex index) {
  if (c10::AutogradState::get_tls_state().get_multithreading_enabled() &&
      torch::autograd::get_current_graph_task_id() != -1) {
    has_autograd_thread[index].store(true, std::memory_order_relaxed);
  }
}

void drain_autograd_threads() {
  // A daemon thread's backward pass may never end.
  constexpr std::chrono::seconds kPatience{10};
  for (c10::DeviceIndex index = 0; index < gpu::kMaxDevices; ++index) {
    if (has_autograd_thread[index] && gpu::opened_device(index) != nullptr) {
      // A new thread has no state of Python's for its own pass to take along.
      std::packaged_task<void(c10::DeviceIndex)> pass(run_empty_backward);
      const std::future<void> done = pass.get_future();
      std::thread(std::move(pass), index).detach();
      done.wait_for(kPatience);
    }
  }
}

}  // namespace torch_vk
