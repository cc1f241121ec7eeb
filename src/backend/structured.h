#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>

#include <array>
#include <type_traits>

#include "backend/torch_versions.h"

namespace torch_vk {

enum class Form : uint8_t { Functional, InPlace, Out };

/// One result of a structured operator: allocated, checked or resized as its form demands.
class StructuredOutput {
 public:
  StructuredOutput() = default;
  StructuredOutput(const at::Tensor& given) : tensor_(given) {}

  /// With `exact_strides`, a given tensor that has others is replaced by a temporary.
  void prepare(Form form, at::IntArrayRef sizes, at::IntArrayRef strides,
               const at::TensorOptions& options, bool exact_strides);
  const at::Tensor& target() const { return temporary_.defined() ? temporary_ : tensor_; }
  /// Writes the temporary back, and gives up the result.
  at::Tensor finish();

 private:
  at::Tensor tensor_;
  at::Tensor temporary_;
};

/// Completes one of PyTorch's structured operators, whose meta() checks the arguments and
/// describes the results.
template <typename Base, size_t Count>
class Structured final : public Base {
 public:
  template <typename... Given>
  explicit Structured(Form form, const Given&... given) : form_(form), outputs_{given...} {}

  void set_output_strided(int64_t index, at::IntArrayRef sizes, at::IntArrayRef strides,
                          at::TensorOptions options TORCH_VK_NAMES_PARAMETER) override {
    prepare(index, sizes, strides, options, /*exact_strides=*/true);
  }
  void set_output_raw_strided(int64_t index, at::IntArrayRef sizes, at::IntArrayRef strides,
                              at::TensorOptions options TORCH_VK_NAMES_PARAMETER) override {
    prepare(index, sizes, strides, options, /*exact_strides=*/false);
  }
  const at::Tensor& maybe_get_output(int64_t index) override { return outputs_[index].target(); }
  at::Tensor finish(size_t index) { return outputs_[index].finish(); }

 private:
  void prepare(int64_t index, at::IntArrayRef sizes, at::IntArrayRef strides,
               const at::TensorOptions& options, bool exact_strides) {
    outputs_[index].prepare(form_, sizes, strides, options, exact_strides);
    if constexpr (std::is_base_of_v<at::TensorIteratorBase, Base>) {
      Base::set_output_raw_strided(index, sizes, strides, options TORCH_VK_NAMES_ARGUMENT);
    }
  }

  Form form_;
  std::array<StructuredOutput, Count> outputs_;
};

}  // namespace torch_vk
