#include "backend/sparse_tensors.h"

#include <ATen/native/SparseTensorUtils.h>

namespace torch_vk {
namespace {

void check_below(const at::Tensor& indices, int64_t limit) {
  if (indices.numel() > 0) {
    const auto [lowest, highest] = indices.aminmax();
    const int64_t worst = (lowest.item<int64_t>() < 0 ? lowest : highest).item<int64_t>();
    TORCH_CHECK(worst >= 0 && worst < limit, "index ", worst, " is out of bounds for size ", limit);
  }
}

}  // namespace

at::Tensor& replace_contents(at::Tensor& out, const at::Tensor& result) {
  TORCH_CHECK(out.layout() == result.layout(), "expected out to have the layout ", result.layout(),
              ", but got ", out.layout());
  TORCH_CHECK(c10::canCast(result.scalar_type(), out.scalar_type()), "Can't convert result type ",
              result.scalar_type(), " to output ", out.scalar_type());
  if (out.is_sparse()) {
    at::sparse::get_sparse_impl(out)->raw_resize_(result.sparse_dim(), result.dense_dim(),
                                                  result.sizes());
    at::sparse::alias_into_sparse(out, result._indices(), result._values().to(out.scalar_type()));
    return out._coalesced_(result.is_coalesced());
  }
  const auto [compressed, plain] = at::sparse_csr::getCompressedPlainIndices(result);
  at::sparse_csr::get_sparse_csr_impl(out)->set_member_tensors(
      compressed, plain, result.values().to(out.scalar_type()), result.sizes());
  return out;
}

void check_indices_in_range(const at::Tensor& sparse) {
  if (sparse.is_sparse()) {
    for (int64_t dim = 0; dim < sparse.sparse_dim(); ++dim) {
      check_below(sparse._indices()[dim], sparse.size(dim));
    }
    return;
  }
  const auto [compressed, plain] = at::sparse_csr::getCompressedPlainIndices(sparse);
  const int64_t batches = at::sparse_csr::numBatchDimensions(sparse);
  const int64_t axis = at::sparse_csr::isCompressedRow(sparse.layout()) ? 1 : 0;
  const bool has_blocks = sparse.layout() == at::kSparseBsr || sparse.layout() == at::kSparseBsc;
  const auto lines = [&](int64_t dim) {
    return sparse.size(batches + dim) /
           (has_blocks ? at::sparse_csr::getBlockSize(sparse)[dim] : 1);
  };
  check_below(plain, lines(axis));
  check_below(compressed, plain.size(-1) + 1);
  TORCH_CHECK(
      compressed.size(-1) == lines(1 - axis) + 1 && sparse.values().size(batches) == plain.size(-1),
      "the indices of a compressed tensor do not fit its shape ", sparse.sizes());
  TORCH_CHECK(
      !compressed.select(-1, 0).any().item<bool>() && compressed.diff().ge(0).all().item<bool>(),
      "compressed indices must rise from 0");
}

}  // namespace torch_vk
