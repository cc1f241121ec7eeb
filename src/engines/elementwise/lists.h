#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <array>

#include "engines/elementwise/function.h"

namespace torch_vk {

/// One list of tensors, which may be empty.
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

/// Runs a kernel that includes chunks.glsl over the rows, many to a launch. Each workgroup takes a
/// chunk of one row.
void run_over_rows(const Launch& kernel, const Columns& columns, RowWord word = {});

int64_t count_chunks(const at::Tensor& tensor);

/// What a function takes after its columns: nothing, the row's word as the bits of a T, that
/// rounded to the dtype, or the one element of the launch's tensor `other`.
enum class LastOperand : uint8_t { None, RowScalar, RoundedRowScalar, Other };

/// A kernel for run_over_rows() that calls a function with the elements of the first `operands`
/// columns, and stores its value in column `target`. It may change them through `inout` too.
Launch list_kernel(at::ScalarType dtype, const Function& function, int64_t operands,
                   int64_t target = 0, LastOperand last = LastOperand::None);

}  // namespace torch_vk
