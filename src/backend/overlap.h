#pragma once

// Threads run in any order, so no kernel may read what another of its threads writes. The generated
// wrappers pass each input that an output may overwrite through snapshot().

#include <ATen/core/IListRef.h>
#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

namespace torch_vk {

/// What an operator does about an input that shares memory with an output. PyTorch sees such an
/// overlap only between dense tensors. Any that is not refused is undone by a copy of the input.
enum class OnOverlap : uint8_t {
  Copy,
  Refuse,
  /// A full overlap is not refused.
  RefusePartial,
  /// Likewise, and an input that is the output itself needs no copy.
  Pointwise,
  /// The `self` of an operator that has an in-place form: as Pointwise, unless it is broadcast.
  InPlace,
};

/// Whether the input must be copied before the output is written. Raises what the CPU refuses.
bool needs_snapshot(const at::Tensor& input, const at::Tensor& output, OnOverlap policy);
bool needs_snapshot(const std::optional<at::Tensor>& input, const at::Tensor& output,
                    OnOverlap policy);
bool needs_snapshot(const at::ITensorListRef& inputs, const at::Tensor& output, OnOverlap policy);
bool needs_snapshot(const c10::List<std::optional<at::Tensor>>& inputs, const at::Tensor& output,
                    OnOverlap policy);

/// The same values in new memory. What was broadcast stays so.
at::Tensor snapshot(const at::Tensor& input);
std::optional<at::Tensor> snapshot(const std::optional<at::Tensor>& input);
std::vector<at::Tensor> snapshot(const at::ITensorListRef& inputs);
c10::List<std::optional<at::Tensor>> snapshot(const c10::List<std::optional<at::Tensor>>& inputs);

/// The input, or a snapshot of it if that is needed.
at::Tensor safe_input(const at::Tensor& input, const at::Tensor& output, OnOverlap policy);

/// Whether a tensor is dense, and on a device where something may have failed.
bool may_shed_fault(const at::Tensor& output);
void shed_fault(const at::Tensor& output);

/// For an `out=` argument: whatever it was computed from no longer counts, unless it is read.
template <typename... Inputs>
void discard_contents(const at::Tensor& output, const Inputs&... inputs) {
  if (may_shed_fault(output) && !(needs_snapshot(inputs, output, OnOverlap::Copy) || ...)) {
    shed_fault(output);
  }
}

/// Whether two elements lie in one place, as in the windows of unfold(). Dimensions of stride 0,
/// which PyTorch checks for, do not count.
bool overlaps_itself(at::IntArrayRef sizes, at::IntArrayRef strides);

/// Here they do count.
bool has_shared_elements(const at::Tensor& tensor);

/// For an output whose values would depend on the order in which its elements are written.
void check_no_shared_elements(const at::Tensor& output);

}  // namespace torch_vk
