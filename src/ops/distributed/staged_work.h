#pragma once

#include <ATen/core/Tensor.h>

#include <mutex>
#include <torch/csrc/distributed/c10d/Work.hpp>

namespace torch_vk::ops {

/// A collective's tensors on the device, and their stand-ins in pinned memory. Thread-safe once
/// the stand-ins have been made.
class Staging {
 public:
  /// The values arrive with the device's next wait.
  at::Tensor stand_in_for(const at::Tensor& tensor, bool is_read, bool is_written);
  /// The tensor that `host` stands in for, or else `host`.
  at::Tensor original_of(const at::Tensor& host) const;
  /// Queues the uploads, the first time.
  void write_back();

 private:
  struct Pair {
    at::Tensor original;
    at::Tensor host;
    bool is_written;
  };
  std::vector<Pair> pairs_;
  std::once_flag written_;
};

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
