#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "gpu/access.h"
#include "gpu/address.h"

namespace torch_vk {

/// A tensor as a kernel sees it. Rearranging one costs no trip through the dispatcher.
/// It does not own the memory: the tensor must live until the launch has been made.
struct View {
  using Extents = c10::SmallVector<int64_t, 6>;

  gpu::Address address = 0;
  at::ScalarType dtype = at::ScalarType::Undefined;
  Extents sizes;
  Extents strides;  ///< in elements; may be negative
  /// PyTorch's lazy bits. The accessors apply them, on loading and on storing.
  bool conjugate = false;
  bool negative = false;

  View() = default;
  View(const at::TensorBase& tensor);
  View(const std::optional<at::Tensor>& tensor);
  View(const at::Tensor& tensor) : View(static_cast<const at::TensorBase&>(tensor)) {}

  bool defined() const { return dtype != at::ScalarType::Undefined; }
  int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
  int64_t numel() const;
  int64_t element_size() const { return static_cast<int64_t>(c10::elementSize(dtype)); }

  // Each of these leaves an undefined view undefined, so optional arguments need no branches.
  View unsqueeze(int64_t dim) const;
  View transpose(int64_t first, int64_t second) const;
  View narrow(int64_t dim, int64_t start, int64_t length) const;
  View expand(at::IntArrayRef shape) const;
  /// The same start with other sizes and strides.
  View restride(at::IntArrayRef new_sizes, at::IntArrayRef new_strides) const;
  /// Inserts dimensions of size 1 at `dim` until the rank is `target`.
  View with_rank(int64_t target, int64_t dim = 0) const;
  /// Of a contiguous tensor: [all before `first`, `first` to `last` inclusive, all after `last`].
  View around(int64_t first, int64_t last) const;

  /// The bytes from its lowest to its highest. With gaps between them, an Overwrite is an Update.
  gpu::Access access(gpu::Use use) const;

  /// Whether each run of `width` elements along `dim` can be moved as one aligned vector.
  bool is_vectorizable(int64_t dim, int64_t width) const;
};

/// Throws unless a kernel can reach all of the tensor.
void check_on_device(const at::TensorBase& tensor);

/// For a kernel that needs a dense output: `out` itself if it is one, otherwise a temporary.
class DenseOutput {
 public:
  explicit DenseOutput(const at::Tensor& out,
                       at::MemoryFormat format = at::MemoryFormat::Contiguous);

  const at::Tensor& tensor() const { return dense_; }
  /// Call this after the launch.
  void write_back() const;

 private:
  at::Tensor out_;
  at::Tensor dense_;
};

}  // namespace torch_vk
