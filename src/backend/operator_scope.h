#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>

#include <optional>

namespace torch_vk {

/// What an operator's kernels accept; see codegen/operators/README.md.
struct Gate {
  bool same_device = false;
  bool floating = false;
  bool integral = false;
  bool complex = false;
  bool any_dtype = false;
  bool atomic = false;
  bool heavy = false;
};

/// The start of every generated wrapper: the device guard, the same-device check and the dtype
/// gate.
class OperatorScope {
 public:
  template <typename... Arguments>
  OperatorScope(const char* name, Gate gate, const Arguments&... arguments)
      : name_(name), gate_(gate) {
    (inspect(arguments), ...);
    enter();
  }
  ~OperatorScope();
  OperatorScope(const OperatorScope&) = delete;
  OperatorScope& operator=(const OperatorScope&) = delete;

  /// Whether the call must take the counted CPU route.
  bool needs_cpu() const { return needs_cpu_; }

 private:
  void inspect(const at::Tensor& tensor);
  void inspect(const std::optional<at::Tensor>& tensor);
  void inspect(const at::ITensorListRef& tensors);
  void inspect(const c10::List<std::optional<at::Tensor>>& tensors);
  void inspect(const at::Scalar& scalar);
  void inspect(std::optional<at::ScalarType> dtype);
  void inspect(std::optional<c10::Device> device);
  double estimated_terms() const;
  void enter();

  const char* name_;
  Gate gate_;
  std::optional<c10::Device> device_;
  at::ScalarType first_dtype_ = at::ScalarType::Undefined;
  uint64_t dtypes_ = 0;  // a bit for each
  // The elements of a heavy operator's matrices.
  int64_t largest_ = 0;
  int64_t smallest_ = INT64_MAX;
  bool needs_cpu_ = false;
  bool outermost_ = false;
  c10::DeviceIndex previous_device_ = 0;
};

}  // namespace torch_vk
