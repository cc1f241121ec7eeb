// Conversions to the layouts with blocks. PyTorch's own would gather those on the host, uncounted.

#include <ATen/ops/_convert_indices_from_coo_to_csr.h>
#include <ATen/ops/_sparse_compressed_tensor_unsafe.h>
#include <ATen/ops/_to_sparse_native.h>
#include <ATen/ops/_unique.h>
#include <ATen/ops/stack.h>

#include "backend/sparse_tensors.h"
#include "generated/sparse.h"
#include "ops/sparse/entries.h"

namespace torch_vk::ops {
namespace {

bool has_blocks(std::optional<at::Layout> layout) {
  return layout == at::kSparseBsr || layout == at::kSparseBsc;
}

bool divides_into(const at::Tensor& self, at::OptionalIntArrayRef block) {
  const auto divides = [&](size_t dim) {
    return (*block)[dim] > 0 && self.sizes()[dim] > 0 && self.sizes()[dim] % (*block)[dim] == 0;
  };
  return self.sparse_dim() == 2 && self.dim() == 2 + self.dense_dim() && block &&
         block->size() == 2 && divides(0) && divides(1);
}

at::Tensor gather_blocks(const at::Tensor& self, at::Layout layout, at::IntArrayRef block) {
  const at::Tensor coo = self.to_sparse().coalesce();
  const at::Tensor indices = coo._indices();
  const int64_t outer = layout == at::kSparseBsr ? 0 : 1;
  const int64_t inner = 1 - outer;
  const std::array counts{self.size(outer) / block[outer], self.size(inner) / block[inner]};
  const at::Tensor of_blocks = at::stack(
      {indices[outer].floor_divide(block[outer]), indices[inner].floor_divide(block[inner])});
  const auto [places, own] = at::_unique(places_of(of_blocks, counts), true, true);
  at::DimVector shape{places.numel(), block[0], block[1]};
  shape.append(self.sizes().begin() + 2, self.sizes().end());
  const at::Tensor values = coo._values().new_zeros(shape).index_put_(
      {own, indices[0].remainder(block[0]), indices[1].remainder(block[1])}, coo._values());
  const at::ScalarType dtype = self.is_sparse() ? at::kLong : at::sparse_csr::getIndexDtype(self);
  return at::_sparse_compressed_tensor_unsafe(
      at::_convert_indices_from_coo_to_csr(places.floor_divide(counts[1]), counts[0]).to(dtype),
      places.remainder(counts[1]).to(dtype), values, self.sizes(), values.options().layout(layout));
}

}  // namespace

at::Tensor _to_sparse_sparse(const at::Tensor& self, std::optional<at::Layout> layout,
                             at::OptionalIntArrayRef blocksize, std::optional<int64_t> dense_dim) {
  if (!has_blocks(layout) || has_blocks(self.layout())) {
    return self.is_sparse()
               ? at::native::sparse_coo_to_sparse(self, layout, blocksize, dense_dim)
               : at::native::sparse_compressed_to_sparse(self, layout, blocksize, dense_dim);
  }
  return layout && !dense_dim && divides_into(self, blocksize)
             ? gather_blocks(self, *layout, blocksize.value())
             : result_on_cpu("aten::_to_sparse", "", self, layout, blocksize, dense_dim);
}

at::Tensor _to_sparse_bsr_sparse(const at::Tensor& self, at::IntArrayRef blocksize,
                                 std::optional<int64_t> dense_dim) {
  return _to_sparse_sparse(self, at::kSparseBsr, blocksize, dense_dim);
}

at::Tensor _to_sparse_bsc_sparse(const at::Tensor& self, at::IntArrayRef blocksize,
                                 std::optional<int64_t> dense_dim) {
  return _to_sparse_sparse(self, at::kSparseBsc, blocksize, dense_dim);
}

}  // namespace torch_vk::ops
