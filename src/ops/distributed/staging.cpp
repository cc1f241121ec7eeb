#include "ops/distributed/staging.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>

#include "kernel/current_device.h"
#include "kernel/recorder.h"

namespace torch_vk::ops {
namespace {

at::Tensor pinned_for(const at::Tensor& tensor, at::IntArrayRef sizes) {
  const c10::DeviceGuard guard(tensor.device());
  return at::empty(sizes, tensor.options().device(at::kCPU).pinned_memory(true));
}

}  // namespace

at::Tensor Staging::stand_in_for(const at::Tensor& tensor, bool is_read, bool is_written) {
  at::Tensor host = pinned_for(tensor, tensor.sizes());
  connect(host, tensor, is_read, is_written);
  return host;
}

at::Tensor Staging::stand_in_for_all(at::TensorList tensors, bool is_read, bool is_written) {
  int64_t total = 0;
  for (const at::Tensor& tensor : tensors) {
    total += tensor.numel();
  }
  at::Tensor host = pinned_for(tensors.front(), total);
  int64_t start = 0;
  for (const at::Tensor& tensor : tensors) {
    connect(host.narrow(0, start, tensor.numel()).view(tensor.sizes()), tensor, is_read,
            is_written);
    start += tensor.numel();
  }
  return host;
}

void Staging::connect(const at::Tensor& host, const at::Tensor& tensor, bool is_read,
                      bool is_written) {
  refuse_in_capture("a collective");
  if (is_read) {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    host.copy_(scaling_.factor.defined() ? tensor.mul(scaling_.factor) : tensor,
               /*non_blocking=*/true);
    if (tensor.is_privateuseone()) {
      devices_.insert(tensor.device().index());
    }
  }
  if (is_written) {
    deliver(host, tensor);
  }
}

void Staging::deliver(const at::Tensor& host, const at::Tensor& tensor) {
  results_.push_back(tensor);
  results_on_host_.push_back(host.view(tensor.sizes()));
}

void Staging::await_inputs() const {
  for (const c10::DeviceIndex index : devices_) {
    gpu::device(index).await_pinned(gpu::Use::Read);
  }
}

void Staging::write_back() {
  std::call_once(written_, [this] {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    for (size_t i = 0; i < results_.size(); ++i) {
      const at::Tensor& result = results_[i].copy_(results_on_host_[i], /*non_blocking=*/true);
      if (scaling_.divisor == 1) {
        continue;
      }
      if (at::isIntegralType(result.scalar_type(), /*includeBool=*/false)) {
        result.div_(scaling_.divisor, "trunc");
      } else {
        result.div_(scaling_.divisor);
      }
    }
  });
}

}  // namespace torch_vk::ops
