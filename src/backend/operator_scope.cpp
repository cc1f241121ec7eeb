#include "backend/operator_scope.h"

#include <ATen/Context.h>

#include <bit>
#include <cmath>

#include "backend/transfer.h"
#include "kernel/current_device.h"
#include "kernel/dtypes.h"
#include "kernel/running_operator.h"
#include "kernel/tuning.h"

namespace torch_vk {

void OperatorScope::inspect(const at::Tensor& tensor) {
  if (!tensor.defined()) {
    return;
  }
  const c10::Device device = tensor.device();
  TORCH_CHECK(!gate_.same_device || !device_ || device == *device_, name_,
              ": Expected all tensors to be on the same device, but found at least two devices, ",
              device_.value_or(device), " and ", device, "!");
  if (!device_ || !device_->is_privateuseone()) {
    device_ = device;
  }
  // The host itself reads a number or lengths that it holds.
  if (device.is_cpu() && tensor.has_storage() &&
      !tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
    await_transfers(tensor.storage().data(), gpu::Use::Read);
  }
  if (first_dtype_ == at::ScalarType::Undefined) {
    first_dtype_ = tensor.scalar_type();
  }
  if (gate_.heavy && tensor.dim() > 1 && tensor.numel() > 0) {
    largest_ = std::max(largest_, tensor.numel());
    smallest_ = std::min(smallest_, tensor.numel());
  }
  inspect(tensor.scalar_type());
}

void OperatorScope::inspect(const std::optional<at::Tensor>& tensor) {
  if (tensor) {
    inspect(*tensor);
  }
}

void OperatorScope::inspect(const at::ITensorListRef& tensors) {
  for (const at::Tensor& tensor : tensors) {
    inspect(tensor);
  }
}

void OperatorScope::inspect(const c10::List<std::optional<at::Tensor>>& tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    inspect(tensors.get(i));
  }
}

void OperatorScope::inspect(const at::Scalar& scalar) {
  if (scalar.isComplex()) {
    inspect(at::kComplexFloat);
  } else if (gate_.integral && scalar.isFloatingPoint()) {
    inspect(at::kFloat);
  }
}

void OperatorScope::inspect(std::optional<at::ScalarType> dtype) {
  if (dtype) {
    dtypes_ |= uint64_t{1} << static_cast<int>(*dtype);
  }
}

void OperatorScope::inspect(std::optional<c10::Device> device) {
  if (device && device->has_index()) {
    device_ = device;
  }
}

/// Exact for square matrices.
double OperatorScope::estimated_terms() const {
  return static_cast<double>(largest_) * std::sqrt(static_cast<double>(smallest_));
}

void OperatorScope::enter() {
  previous_device_ = current_index();
  const c10::DeviceIndex index =
      device_ && device_->is_privateuseone() ? device_->index() : previous_device_;
  const gpu::Capabilities& capabilities = gpu::device(index).capabilities();
  for (uint64_t rest = gate_.any_dtype ? 0 : dtypes_; rest != 0; rest &= rest - 1) {
    const auto dtype = static_cast<at::ScalarType>(std::countr_zero(rest));
    needs_cpu_ |= !is_computable(dtype);
    needs_cpu_ |= !gate_.complex && at::isComplexType(dtype);
    needs_cpu_ |= gate_.integral && at::isFloatingType(dtype);
  }
  needs_cpu_ |= gate_.floating && !at::isFloatingType(c10::toRealValueType(first_dtype_));
  needs_cpu_ |= gate_.atomic && at::globalContext().deterministicAlgorithms();

  current_index() = index;
  const bool emulates =
      !capabilities.has_float64() && c10::toRealValueType(first_dtype_) == at::kDouble;
  needs_cpu_ |=
      emulates &&
      (gate_.atomic || estimated_terms() > static_cast<double>(tuning().soft_float64_max_terms));
  const char*& running = outermost_operator();
  outermost_ = running == nullptr;
  if (outermost_) {
    running = name_;
  }
}

OperatorScope::~OperatorScope() {
  current_index() = previous_device_;
  if (outermost_) {
    outermost_operator() = nullptr;
  }
}

}  // namespace torch_vk
