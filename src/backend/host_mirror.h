#pragma once

#include <ATen/core/Tensor.h>

#include <map>

namespace torch_vk {

/// Host copies of device tensors that keep their strides, and overlap where the originals do.
/// Sparse and quantized ones are copied whole.
class HostMirror {
 public:
  /// With `in_place`, the copies are the originals' own bytes wherever memory is unified.
  explicit HostMirror(bool in_place) : in_place_(in_place) {}

  /// Every tensor must be announced before the first is copied.
  void announce(const at::Tensor& tensor);
  /// The same original always gives the same copy.
  const at::Tensor& copy_of(const at::Tensor& tensor);
  /// The same, but contiguous unless that would hide an overlap. Some CPU kernels fill a strided
  /// `out` as if it were.
  const at::Tensor& output_for(const at::Tensor& tensor);
  /// Gives the original its copy's values, and its shape if that has changed.
  void write_back(const at::Tensor& tensor);

 private:
  /// The bytes of one storage that the tensors reach.
  struct Span {
    int64_t begin = INT64_MAX;
    int64_t end = 0;
    int tensors = 0;
    c10::Storage host;
    const void* shared = nullptr;
  };

  void fetch(const at::Tensor& tensor, Span& span) const;

  bool in_place_;
  std::map<const c10::StorageImpl*, Span> spans_;
  std::map<const c10::TensorImpl*, at::Tensor> copies_;
};

}  // namespace torch_vk
