#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/batch.h"
#include "gpu/buffer.h"
#include "gpu/kernel.h"

namespace torch_vk::gpu {

/// Turns programs into pipelines on threads of its own, up to one a core. Both steps, to SPIR-V and
/// to the driver's code, are cached on disk. Thread-safe.
class KernelBuilder {
 public:
  explicit KernelBuilder(const Context& context);
  ~KernelBuilder();
  KernelBuilder(const KernelBuilder&) = delete;
  KernelBuilder& operator=(const KernelBuilder&) = delete;

  /// Returns at once. Kernels are begun in the order of the calls.
  const Kernel& start(Program program);
  void wait_until_idle();

 private:
  struct Job {
    Program program;
    std::promise<void> done;
    Kernel kernel;
    Pipeline pipeline;
  };

  void add_thread();
  void serve();
  void run(Job& job) const;
  vk::Pipeline build(const Program& program) const;

  const Context& context_;
  vk::PipelineLayout layout_;
  std::string driver_key_;

  std::mutex mutex_;  // guards all below
  std::deque<Job> jobs_;
  size_t begun_ = 0;
  size_t finished_ = 0;
  bool stopping_ = false;
  std::condition_variable wake_;
  std::condition_variable progress_;
  std::vector<std::shared_ptr<void>> threads_;
};

}  // namespace torch_vk::gpu
