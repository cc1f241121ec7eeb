#pragma once

#include <memory>
#include <torch/csrc/distributed/c10d/Work.hpp>

#include "ops/distributed/staging.h"

namespace torch_vk::ops {

/// The host's work, which is done once its results are queued for the device.
class StagedWork final : public c10d::Work {
 public:
  StagedWork(c10::intrusive_ptr<c10d::Work> on_host, std::shared_ptr<Staging> staging);

  bool isCompleted() override;
  bool isSuccess() const override { return on_host_->isSuccess(); }
  std::exception_ptr exception() const override { return on_host_->exception(); }
  int sourceRank() const override { return on_host_->sourceRank(); }
  std::vector<at::Tensor> result() override;
  bool wait(std::chrono::milliseconds timeout) override;
  void abort() override { on_host_->abort(); }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override;

 private:
  c10::intrusive_ptr<c10d::Work> on_host_;
  std::shared_ptr<Staging> staging_;
};

}  // namespace torch_vk::ops
