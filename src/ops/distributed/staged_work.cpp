#include "ops/distributed/staged_work.h"

namespace torch_vk::ops {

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

std::vector<at::Tensor> StagedWork::result() {
  on_host_->result();  // throws unless the work is done
  staging_->write_back();
  return staging_->results();
}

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
        return value.isTensorList() ? staging->results() : value;
      },
      future->elementType());
}

}  // namespace torch_vk::ops
