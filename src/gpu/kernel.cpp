#include "gpu/kernel.h"

#include <chrono>
#include <iostream>

#include "gpu/system.h"

namespace torch_vk::gpu {

void Kernel::wait() const {
  using Clock = std::chrono::steady_clock;
  if (state != State::Compiling) {
    return;
  }
  // Short waits add up, since a first step has dozens of kernels.
  static std::atomic<Clock::rep> patience = Clock::duration(std::chrono::seconds(3)).count();
  static std::atomic<bool> explained = false;
  const auto start = Clock::now();
  if (outcome.wait_for(Clock::duration(patience)) == std::future_status::timeout &&
      !explained.exchange(true) && errors_go_to_terminal()) {
    std::cerr << "torch-vk: compiling kernels for this GPU. Later runs will find them cached.\n";
  }
  outcome.wait();
  patience -= (Clock::now() - start).count();
}

}  // namespace torch_vk::gpu
