#pragma once

#include <tuple>

#include "kernel/launch.h"
#include "ops/flash/attention.h"

namespace torch_vk::ops::flash {

/// A dense tensor with its features innermost, and the other dimensions in the order of `like`'s.
/// Heads that were split from one projection can then be merged again without a copy.
at::Tensor allocate_like(const at::Tensor& like, int64_t features);

at::Tensor without_padding(const at::Tensor& padded, int64_t features);

void bind_mask(Launch& launch, const View& mask, Describe describe);
void bind_dropout(Launch& launch, const Attention& attention);

/// Query, key, value and mask as the kernels read them.
class Operands {
 public:
  Operands(const Attention& attention, int64_t vector_width);

  const Attention& attention() const { return attention_; }
  /// Undefined, or of the scores' shape.
  const View& mask() const { return mask_; }
  int64_t key_width() const { return key_.size(3); }
  int64_t value_width() const { return value_.size(3); }

  /// The tensor itself if its rows are whole aligned vectors, and otherwise a padded copy.
  at::Tensor vectorized(const at::Tensor& tensor) const;

  /// Gives a launch the arguments that all kernels share.
  void bind(Launch& launch) const;

 private:
  const Attention& attention_;
  int64_t vector_width_;
  at::Tensor query_;
  at::Tensor key_;
  at::Tensor value_;
  View mask_;
};

/// What a forward pass leaves, in one launch or in two if keys are split into chunks.
class Outputs {
 public:
  Outputs(const Operands& operands, int64_t chunks);

  void bind(Launch& launch) const;
  /// Call this after the launch. The result, and each row's logsumexp.
  std::tuple<at::Tensor, at::Tensor> finish() const;

 private:
  void merge_chunks() const;

  int64_t features_;
  int64_t chunks_;
  at::Tensor result_;
  at::Tensor logsumexp_;
  at::Tensor partials_;
};

}  // namespace torch_vk::ops::flash
