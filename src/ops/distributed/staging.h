#pragma once

#include <ATen/core/Tensor.h>

#include <mutex>
#include <set>
#include <vector>

namespace torch_vk::ops {

/// Carries a collective's tensors to pinned memory and back. Thread-safe once the inputs are there.
class Staging {
 public:
  /// The parts of a reduction that Gloo lacks, which the device then computes.
  struct Scaling {
    /// Of the inputs, if it is defined.
    at::Tensor factor;
    /// Of the results.
    int64_t divisor = 1;
  };

  explicit Staging(Scaling scaling) : scaling_(std::move(scaling)) {}

  /// A dense host tensor of the same shape.
  at::Tensor stand_in_for(const at::Tensor& tensor, bool is_read, bool is_written);
  /// One flat host tensor for all, which must have one dtype.
  at::Tensor stand_in_for_all(at::TensorList tensors, bool is_read, bool is_written);
  /// Has write_back() give `tensor` the values of `host`.
  void deliver(const at::Tensor& host, const at::Tensor& tensor);
  void await_inputs() const;

  /// Queues the uploads, the first time.
  void write_back();
  /// What write_back() writes to.
  const std::vector<at::Tensor>& results() const { return results_; }

 private:
  void connect(const at::Tensor& host, const at::Tensor& tensor, bool is_read, bool is_written);

  Scaling scaling_;
  std::set<c10::DeviceIndex> devices_;
  std::vector<at::Tensor> results_;
  std::vector<at::Tensor> results_on_host_;
  std::once_flag written_;
};

}  // namespace torch_vk::ops
