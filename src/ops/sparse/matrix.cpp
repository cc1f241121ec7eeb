#include "ops/sparse/matrix.h"

#include <c10/util/accumulate.h>

#include "backend/allocator.h"
#include "backend/sparse_tensors.h"
#include "engines/reduce/team.h"
#include "engines/sort/order.h"
#include "ops/sparse/entries.h"
#include "ops/sparse/runs.h"

namespace torch_vk::ops {

SparseMatrix::SparseMatrix(const at::Tensor& sparse) {
  const int64_t batches = c10::multiply_integers(sparse.sizes().slice(0, sparse.dim() - 2));
  row_count = batches * sparse.size(-2);
  column_count = batches * sparse.size(-1);
  const bool by_rows = sparse.layout() == at::kSparseCsr;
  if (by_rows || sparse.layout() == at::kSparseCsc) {
    const auto [compressed, plain] = at::sparse_csr::getCompressedPlainIndices(sparse);
    values = sparse.values().flatten();
    TORCH_CHECK(compressed.size(-1) == sparse.size(by_rows ? -2 : -1) + 1 &&
                    compressed.numel() == batches * compressed.size(-1) &&
                    plain.numel() == values.numel() && plain.numel() == batches * plain.size(-1),
                "the indices of a compressed tensor do not fit its shape ", sparse.sizes());
    check_index_dtype(plain);
    rows = expand_lines(compressed, plain.size(-1));
    columns = plain.flatten();
    if (batches > 1) {
      const int64_t length = sparse.size(by_rows ? -1 : -2);
      columns = places_of(columns.unsqueeze(0), length)
                    .add_(rows.floor_divide(compressed.size(-1) - 1), length);
    }
    (by_rows ? rows_in_order : columns_in_order) = true;
    if (!by_rows) {
      std::swap(rows, columns);
    }
    return;
  }
  const at::Tensor coo = sparse.is_sparse() ? sparse : sparse.to_sparse();
  const at::Tensor indices = coo._indices();
  values = coo._values();
  rows = indices[-2];
  columns = indices[-1];
  rows_in_order = coo.is_coalesced();
  if (batches > 1) {
    rows = places_of(indices.slice(0, 0, -1), sparse.sizes());
    columns = places_of(columns.unsqueeze(0), sparse.size(-1))
                  .add_(rows.floor_divide(std::max<int64_t>(sparse.size(-2), 1)), sparse.size(-1));
  }
}

SparseMatrix SparseMatrix::transposed() const {
  SparseMatrix other = *this;
  std::swap(other.rows, other.columns);
  std::swap(other.row_count, other.column_count);
  std::swap(other.rows_in_order, other.columns_in_order);
  return other;
}

at::Tensor SparseMatrix::times(const at::Tensor& dense, Combine combine) const {
  at::Tensor product = dense.new_zeros({row_count, dense.size(1)});
  Terms terms{dense.contiguous(), columns, values};
  at::Tensor keys = rows;
  if (!rows_in_order && values.numel() > 1) {
    const Ranked sorted = sort_rows(places_of(rows.unsqueeze(0), row_count),
                                    Bounds{0, std::max<int64_t>(row_count - 1, 0)});
    keys = sorted.values;
    terms.picks = columns.index_select(0, sorted.positions);
    terms.weights = values.index_select(0, sorted.positions);
  }
  combine_runs(keys, terms, combine, product);
  return product;
}

at::Tensor SparseMatrix::sample(const at::Tensor& left, const at::Tensor& right) const {
  const at::Tensor a = left.contiguous();
  const at::Tensor b = right.contiguous();
  const at::Tensor dots = allocate_tensor({rows.numel()}, a.scalar_type());
  const Teams teams(dots.numel(), a.size(1), /*strided=*/false);
  Launch launch("ops/sparse/sampled.comp", a.scalar_type());
  teams.bind(launch)
      .input("rows", rows)
      .input("columns", columns, Describe::Strides)
      .input("left", a)
      .input("right", b)
      .result("dots", dots, Describe::Address)
      .may_fault(kIndexRuntimeError)
      .run_workgroups(teams.workgroups(), kWorkgroupSize, {dots.numel() * a.size(1)});
  return dots;
}

}  // namespace torch_vk::ops
