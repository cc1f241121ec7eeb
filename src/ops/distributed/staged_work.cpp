#include "ops/distributed/staged_work.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/empty.h>

#include <algorithm>

namespace torch_vk::ops {
namespace {

std::vector<at::Tensor> on_device(Staging& staging, std::vector<at::Tensor> results) {
  staging.write_back();
  for (at::Tensor& result : results) {
    result = staging.original_of(result);
  }
  return results;
}

}  // namespace

at::Tensor Staging::stand_in_for(const at::Tensor& tensor, bool is_read, bool is_written) {
  const at::AutoDispatchBelowADInplaceOrView untracked;
  at::Tensor host =
      at::empty(tensor.sizes(), tensor.options().device(at::kCPU).pinned_memory(true));
  if (is_read) {
    host.copy_(tensor, /*non_blocking=*/true);
  }
  pairs_.push_back({tensor, host, is_written});
  return host;
}

at::Tensor Staging::original_of(const at::Tensor& host) const {
  const auto pair =
      std::ranges::find_if(pairs_, [&](const Pair& p) { return p.host.is_same(host); });
  return pair != pairs_.end() ? pair->original : host;
}

void Staging::write_back() {
  std::call_once(written_, [this] {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    for (const Pair& pair : pairs_) {
      if (pair.is_written) {
        pair.original.copy_(pair.host, /*non_blocking=*/true);
      }
    }
  });
}

StagedWork::StagedWork(c10::intrusive_ptr<c10d::Work> on_host, std::shared_ptr<Staging> staging)
    : Work(-1, on_host->retrieveOpType()),
      on_host_(std::move(on_host)),
      staging_(std::move(staging)) {}

bool StagedWork::isCompleted() {
  const bool completed = on_host_->isCompleted();
  if (completed && !on_host_->exception()) {
    staging_->write_back();
  }
  return completed;
}

std::vector<at::Tensor> StagedWork::result() { return on_device(*staging_, on_host_->result()); }

bool StagedWork::wait(std::chrono::milliseconds timeout) {
  const bool completed = on_host_->wait(timeout);
  if (completed) {
    staging_->write_back();
  }
  return completed;
}

c10::intrusive_ptr<c10::ivalue::Future> StagedWork::getFuture() {
  const auto future = on_host_->getFuture();
  return future->then(
      [staging = staging_](c10::ivalue::Future& done) -> c10::IValue {
        const c10::IValue value = done.value();  // rethrows the host's error
        staging->write_back();
        return value.isTensorList() ? on_device(*staging, value.toTensorVector()) : value;
      },
      future->elementType());
}

}  // namespace torch_vk::ops
