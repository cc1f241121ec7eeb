#pragma once

#include <ATen/core/Tensor.h>

#include "engines/index/indexing.h"

namespace torch_vk::ops {

/// The entries of a sparse matrix in any layout. A batch of them is one block-diagonal matrix.
/// Nothing here waits for the device, unless the layout has blocks.
struct SparseMatrix {
  explicit SparseMatrix(const at::Tensor& sparse);

  SparseMatrix transposed() const;
  /// Its product with a dense matrix, in which `combine` stands for the sum. Empty rows give 0.
  at::Tensor times(const at::Tensor& dense, Combine combine = Combine::Add) const;
  /// For each entry, the dot product of its row of `left` and its column's row of `right`.
  at::Tensor sample(const at::Tensor& left, const at::Tensor& right) const;

  at::Tensor rows;
  at::Tensor columns;
  at::Tensor values;
  int64_t row_count;
  int64_t column_count;
  bool rows_in_order = false;
  bool columns_in_order = false;
};

}  // namespace torch_vk::ops
