#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <array>

#include "backend/launch.h"

namespace torch_vk::ops {

/// One list of tensors, which a kernel sees as a, b, c, d or e by its place. It may be empty.
struct Column {
  using Use = gpu::Use;

  at::TensorList tensors;
  Use use = Use::Read;
};

/// Row i is the i-th tensor of every column.
using Columns = std::array<Column, 5>;

/// Whether one kernel can serve all rows at once: everything has one real floating dtype and one
/// device, each row has one dense layout, and no tensor is written that another row sees.
bool can_run_together(const Columns& columns);

bool has_same_dense_layout(const at::Tensor& tensor, const at::Tensor& like);

/// Gives a word that the kernel sees as row_word().
using RowWord = c10::function_ref<int64_t(Launch& launch, size_t row)>;

/// Runs a kernel that includes rows.glsl over the rows, many to a launch. Each workgroup takes a
/// chunk of one row.
void run_over_rows(const Launch& kernel, const Columns& columns, RowWord word = {});

int64_t count_chunks(const at::Tensor& tensor);

/// A kernel for run_over_rows() that assigns an expression to `target`, one of a to e, for each
/// element. The expression may assign to the others too, and call what an Elementwise one may.
Launch list_kernel(at::ScalarType dtype, Literal target, Literal expression);

}  // namespace torch_vk::ops
