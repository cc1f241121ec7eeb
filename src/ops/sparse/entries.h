#pragma once

#include <ATen/core/Tensor.h>

#include "backend/fallback.h"

namespace torch_vk::ops {

/// Each column of COO indices as its place in a contiguous tensor. One out of range is reported.
at::Tensor places_of(const at::Tensor& indices, at::IntArrayRef sizes);

/// Those of a COO tensor's entries among its sparse dimensions.
at::Tensor places_of(const at::Tensor& sparse);

/// How many places there are.
int64_t place_count(const at::Tensor& sparse);

/// A COO tensor that shares these indices and values.
at::Tensor make_coo(const at::Tensor& indices, const at::Tensor& values, at::IntArrayRef sizes,
                    bool is_coalesced);

/// A COO matrix in the compressed layout of `like`, with its type of indices.
at::Tensor compress_like(const at::Tensor& coo, const at::Tensor& like);

/// For each entry of each matrix of a batch, the row or column that its compressed index gives.
/// These count on from one matrix to the next.
at::Tensor expand_lines(const at::Tensor& compressed, int64_t entries);

/// The values of a coalesced tensor at some places, and whether it has any there.
struct Found {
  at::Tensor values;
  at::Tensor present;
};
Found look_up(const at::Tensor& coalesced, const at::Tensor& places);

/// The counted CPU route, for a mix of layouts without a kernel. It also words every refusal.
template <typename... Arguments>
at::Tensor result_on_cpu(const char* name, const char* overload, const Arguments&... arguments) {
  return call_on_cpu(name, overload, arguments...)[0].toTensor();
}

}  // namespace torch_vk::ops
