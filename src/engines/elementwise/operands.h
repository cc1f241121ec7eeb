#pragma once

#include <ATen/TensorIterator.h>

#include "kernel/launch.h"

namespace torch_vk {

/// An operand in the iterator's own shape, fastest dimension first, and of rank 1 at least.
View operand_view(const at::TensorIteratorBase& iter, int operand);

/// Passes the outputs as out0, out1..., and the inputs and then the scalars as in0, in1...
void bind_operands(Launch& launch, const at::TensorIteratorBase& iter,
                   at::ArrayRef<at::Scalar> scalars = {});

inline constexpr int64_t kVectorWidth = 4;

/// Whether a kernel that computes in `dtype` should load vectors along `dim`: the work is large,
/// and each input is dense and aligned there, or constant.
bool has_wide_inputs(const at::TensorIteratorBase& iter, at::ScalarType dtype, int64_t dim);

/// An iterator over defined tensors of any dtypes, with inputs broadcast to the outputs' shape.
at::TensorIterator iterate(std::initializer_list<at::Tensor> outputs,
                           std::initializer_list<at::Tensor> inputs);

/// The same for a reduction: each output has size 1 in the dimensions to reduce.
at::TensorIterator iterate_reduction(std::initializer_list<at::Tensor> outputs,
                                     std::initializer_list<at::Tensor> inputs);

}  // namespace torch_vk
