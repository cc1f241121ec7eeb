// Where the entries of a sparse tensor lie, and conversions between the forms of their indices.

#include "ops/sparse/entries.h"

#include <ATen/native/DispatchStub.h>
#include <ATen/native/SparseTensorUtils.h>
#include <ATen/ops/_sparse_compressed_tensor_unsafe.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/where.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/accumulate.h>

#include "backend/allocator.h"
#include "backend/sparse_tensors.h"
#include "engines/index/indexing.h"
#include "generated/sparse.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadCompressedIndex{
    FaultKind::Raises::RuntimeError,
    "compressed indices must rise from 0 to the {limit} entries, but one is {value}"};

}  // namespace

at::Tensor places_of(const at::Tensor& indices, at::IntArrayRef sizes) {
  check_index_dtype(indices);
  const c10::DeviceGuard guard(indices.device());
  at::Tensor places = allocate_tensor({indices.size(1)}, at::kLong);
  if (indices.size(0) == 0) {
    return places.zero_();
  }
  Launch("ops/sparse/places.comp", at::kLong)
      .define("RANK", indices.size(0))
      .input("indices", indices)
      .result("places", places, Describe::Address)
      .words("sizes", sizes.slice(0, indices.size(0)))
      .may_fault(kIndexRuntimeError)
      .run(places.numel());
  return places;
}

at::Tensor places_of(const at::Tensor& sparse) {
  return places_of(sparse._indices(), sparse.sizes());
}

int64_t place_count(const at::Tensor& sparse) {
  return c10::multiply_integers(sparse.sizes().slice(0, sparse.sparse_dim()));
}

at::Tensor make_coo(const at::Tensor& indices, const at::Tensor& values, at::IntArrayRef sizes,
                    bool is_coalesced) {
  return at::_sparse_coo_tensor_unsafe(indices, values, sizes, values.options().layout(at::kSparse),
                                       is_coalesced);
}

at::Tensor compress_like(const at::Tensor& coo, const at::Tensor& like) {
  const at::Tensor result = coo.to_sparse(like.layout());
  const auto [compressed, plain] = at::sparse_csr::getCompressedPlainIndices(result);
  const at::ScalarType dtype = at::sparse_csr::getIndexDtype(like);
  return at::_sparse_compressed_tensor_unsafe(compressed.to(dtype), plain.to(dtype),
                                              result.values(), result.sizes(), result.options());
}

at::Tensor expand_lines(const at::Tensor& compressed, int64_t entries) {
  check_index_dtype(compressed);
  TORCH_CHECK(compressed.dim() > 0 && compressed.size(-1) > (entries > 0 ? 1 : 0),
              "compressed indices of shape ", compressed.sizes(), " cannot hold ", entries,
              " entries");
  const at::Tensor starts = compressed.reshape({-1, compressed.size(-1)});
  const at::Tensor lines = allocate_tensor({starts.size(0), entries}, at::kLong);
  const int64_t stretch = tuning().sparse_lines_per_search;
  const int64_t threads = ceil_div(entries, stretch);
  Launch("ops/sparse/expand_lines.comp", at::kLong)
      .input("starts", starts)
      .result("lines", lines)
      .index("stretch", stretch)
      .divisors("threads", std::max<int64_t>(threads, 1))
      .may_fault(kBadCompressedIndex)
      .run(starts.size(0) * threads);
  return lines.view(-1);
}

Found look_up(const at::Tensor& coalesced, const at::Tensor& places) {
  const at::Tensor values = coalesced._values();
  View::Extents shape(values.sizes());
  shape[0] = places.numel();
  if (coalesced._nnz() == 0) {
    return {values.new_zeros(shape), places.new_zeros(places.sizes(), at::kBool)};
  }
  const at::Tensor own = places_of(coalesced);
  const at::Tensor nearest = at::searchsorted(own, places).clamp_max_(own.numel() - 1);
  const at::Tensor present = own.index_select(0, nearest).eq(places);
  std::fill(shape.begin() + 1, shape.end(), 1);
  return {at::where(present.view(shape), values.index_select(0, nearest), values.new_zeros({})),
          present};
}

void _convert_indices_from_coo_to_csr_out(const at::Tensor& self, int64_t size, bool /*out_int32*/,
                                          const at::Tensor& out) {
  const at::Tensor lines = places_of(self.reshape({1, self.numel()}).to(at::kLong), size);
  out.copy_(at::searchsorted(lines, at::arange(size + 1, lines.options())));
}

void _convert_indices_from_csr_to_coo_out(const at::Tensor& crow_indices,
                                          const at::Tensor& col_indices, bool /*out_int32*/,
                                          bool transpose, const at::Tensor& out) {
  if (out.numel() == 0) {
    return;
  }
  const int64_t batch_rank = crow_indices.dim() - 1;
  TORCH_CHECK(crow_indices.sizes().slice(0, batch_rank) == col_indices.sizes().slice(0, batch_rank),
              "the compressed and the plain indices have different batch dimensions");
  at::Tensor lines = expand_lines(crow_indices, col_indices.size(-1));
  for (int64_t dim = batch_rank; dim > 0; --dim) {
    const int64_t size = crow_indices.size(dim) - (dim == batch_rank ? 1 : 0);
    out[dim + (dim == batch_rank && transpose ? 1 : 0)].copy_(lines.remainder(size));
    lines = lines.floor_divide(size);
  }
  out[batch_rank == 0 && transpose ? 1 : 0].copy_(lines);
  out[batch_rank + (transpose ? 0 : 1)].copy_(col_indices.flatten());
}

}  // namespace torch_vk::ops

namespace at::native {

// PyTorch exports this stub, but does not install its header.
DECLARE_DISPATCH(Tensor (*)(const Tensor&, IntArrayRef), flatten_indices_stub)
REGISTER_PRIVATEUSE1_DISPATCH(flatten_indices_stub, [](const Tensor& indices, IntArrayRef sizes) {
  return torch_vk::ops::places_of(indices, sizes);
})

}  // namespace at::native
