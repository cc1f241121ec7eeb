// Products of a sparse and a dense matrix, and those of two dense ones at a sparse matrix's
// entries.

#include <ATen/ExpandUtils.h>
#include <ATen/native/ReductionType.h>
#include <ATen/ops/_sparse_compressed_tensor_unsafe.h>
#include <ATen/ops/where.h>

#include "backend/argument_checks.h"
#include "backend/sparse_tensors.h"
#include "generated/sparse.h"
#include "ops/sparse/entries.h"
#include "ops/sparse/matrix.h"

namespace torch_vk::ops {
namespace {

using at::native::ReductionType;

bool is_dense(const at::Tensor& tensor) { return tensor.layout() == at::kStrided; }

bool is_alike(const at::Tensor& a, const at::Tensor& b) {
  return a.scalar_type() == b.scalar_type() && a.device() == b.device();
}

/// Whether these are two matrices, or two batches of them, that can be multiplied.
bool have_product(const at::Tensor& a, const at::Tensor& b, int64_t rank) {
  return rank >= 2 && a.dim() == rank && b.dim() == rank && a.size(-1) == b.size(-2) &&
         a.sizes().slice(0, rank - 2) == b.sizes().slice(0, rank - 2) && is_alike(a, b) &&
         a.scalar_type() != at::kBool;
}

bool have_dense_product(const at::Tensor& a, const at::Tensor& b, int64_t rank) {
  return have_product(a, b, rank) && is_dense(a) != is_dense(b) &&
         (is_dense(a) ? b : a).dense_dim() == 0;
}

View::Extents product_shape(const at::Tensor& a, const at::Tensor& b) {
  View::Extents shape(a.sizes());
  shape.back() = b.size(-1);
  return shape;
}

at::Tensor dense_product(const at::Tensor& a, const at::Tensor& b) {
  View::Extents shape = product_shape(a, b);
  if (is_dense(b)) {
    return SparseMatrix(a).times(b.flatten(0, -2)).view(shape);
  }
  std::swap(shape.back(), shape.end()[-2]);
  return SparseMatrix(b).transposed().times(a.mT().flatten(0, -2)).view(shape).mT().contiguous();
}

/// With a beta of 0, NaN in the addend does not count.
at::Tensor finish_product(at::Tensor product, const at::Tensor& addend, const at::Scalar& beta,
                          const at::Scalar& alpha) {
  const auto in_dtype = [&](const at::Scalar& factor) {
    return at::isIntegralType(product.scalar_type(), true) ? at::Scalar(factor.toLong()) : factor;
  };
  if (alpha.toComplexDouble() != 1.0) {
    product.mul_(in_dtype(alpha));
  }
  return beta.toComplexDouble() == 0.0 ? product : product.add_(addend, in_dtype(beta));
}

bool can_add_product(const at::Tensor& self, const at::Tensor& a, const at::Tensor& b,
                     int64_t rank) {
  return have_dense_product(a, b, rank) && is_dense(self) && is_alike(self, a) &&
         at::is_expandable_to(self.sizes(), product_shape(a, b));
}

at::Tensor with_csr_values(const at::Tensor& like, const at::Tensor& values) {
  return at::_sparse_compressed_tensor_unsafe(like.crow_indices().clone(),
                                              like.col_indices().clone(), values, like.sizes(),
                                              like.options());
}

/// Winners are counted in 32 bits.
bool can_reduce(const at::Tensor& self, const at::Tensor& other, ReductionType reduction) {
  return self.layout() == at::kSparseCsr && have_dense_product(self, other, 2) &&
         reduction != ReductionType::PROD && self._nnz() < INT32_MAX;
}

/// As a column. An empty row counts as 1.
at::Tensor row_lengths(const at::Tensor& csr) {
  return csr.crow_indices().diff().clamp_min_(1).unsqueeze(1);
}

}  // namespace

at::Tensor mm_sparse(const at::Tensor& self, const at::Tensor& mat2) {
  return have_dense_product(self, mat2, 2) ? dense_product(self, mat2)
                                           : result_on_cpu("aten::mm", "", self, mat2);
}

at::Tensor addmm_sparse(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
                        const at::Scalar& beta, const at::Scalar& alpha) {
  return can_add_product(self, mat1, mat2, 2)
             ? finish_product(dense_product(mat1, mat2), self, beta, alpha)
             : result_on_cpu("aten::addmm", "", self, mat1, mat2, beta, alpha);
}

at::Tensor& addmm_out_sparse(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
                             const at::Scalar& beta, const at::Scalar& alpha, at::Tensor& out) {
  if (is_dense(out) && can_add_product(self, mat1, mat2, 2)) {
    return copy_result(addmm_sparse(self, mat1, mat2, beta, alpha), out);
  }
  result_on_cpu("aten::addmm", "out", self, mat1, mat2, beta, alpha, out);
  return out;
}

at::Tensor& addmm__sparse(at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
                          const at::Scalar& beta, const at::Scalar& alpha) {
  if (can_add_product(self, mat1, mat2, 2)) {
    check_shape("self", self, product_shape(mat1, mat2));
  }
  return addmm_out_sparse(self, mat1, mat2, beta, alpha, self);
}

at::Tensor& addmv_out_sparsecsr(const at::Tensor& self, const at::Tensor& mat,
                                const at::Tensor& vec, const at::Scalar& beta,
                                const at::Scalar& alpha, at::Tensor& out) {
  if (is_dense(out) && is_dense(self) && is_dense(vec) && vec.dim() == 1 && self.dim() <= 1 &&
      can_add_product(self.unsqueeze(-1), mat, vec.unsqueeze(1), 2)) {
    return copy_result(
        addmm_sparse(self.unsqueeze(-1), mat, vec.unsqueeze(1), beta, alpha).squeeze(1), out);
  }
  result_on_cpu("aten::addmv", "out", self, mat, vec, beta, alpha, out);
  return out;
}

at::Tensor bmm_sparse(const at::Tensor& self, const at::Tensor& mat2) {
  return have_dense_product(self, mat2, 3) ? dense_product(self, mat2)
                                           : result_on_cpu("aten::bmm", "", self, mat2);
}

at::Tensor sparse_sampled_addmm_sparsecsr(const at::Tensor& self, const at::Tensor& mat1,
                                          const at::Tensor& mat2, const at::Scalar& beta,
                                          const at::Scalar& alpha) {
  const bool fits = self.layout() == at::kSparseCsr && self.dense_dim() == 0 && is_dense(mat1) &&
                    is_dense(mat2) && is_alike(self, mat1) && have_product(mat1, mat2, mat1.dim());
  const View::Extents shape = fits ? product_shape(mat1, mat2) : View::Extents();
  // One matrix may serve a whole batch.
  if (!fits ||
      self.sizes() != at::IntArrayRef(shape).slice(self.dim() == 2 ? shape.size() - 2 : 0)) {
    return result_on_cpu("aten::sparse_sampled_addmm", "", self, mat1, mat2, beta, alpha);
  }
  const auto batched = [&](const at::Tensor& part) {
    std::vector<int64_t> sizes(shape.begin(), shape.end() - 1);
    sizes.back() = part.size(-1);
    return part.expand(sizes).contiguous();
  };
  const at::Tensor pattern = at::_sparse_compressed_tensor_unsafe(
      batched(self.crow_indices()), batched(self.col_indices()), batched(self.values()), shape,
      self.options());
  const at::Tensor dots = SparseMatrix(pattern)
                              .sample(mat1.flatten(0, -2), mat2.mT().flatten(0, -2))
                              .view_as(pattern.values());
  return with_csr_values(pattern, finish_product(dots, pattern.values(), beta, alpha));
}

std::tuple<at::Tensor, at::Tensor> _sparse_mm_reduce_impl_sparsecsr(const at::Tensor& self,
                                                                    const at::Tensor& other,
                                                                    std::string_view reduce) {
  const ReductionType reduction = at::native::get_reduction_enum(reduce);
  if (!can_reduce(self, other, reduction)) {
    const auto results = call_on_cpu("aten::_sparse_mm_reduce_impl", "", self, other, reduce);
    return {results[0].toTensor(), results[1].toTensor()};
  }
  const SparseMatrix matrix(self);
  const at::Tensor no_winners = self.col_indices().new_empty({0});
  if (reduction == ReductionType::SUM || reduction == ReductionType::MEAN) {
    const at::Tensor sums = matrix.times(other);
    return {reduction == ReductionType::SUM ? sums : sums.div_(row_lengths(self)), no_winners};
  }
  const at::Tensor extremes =
      matrix.times(other, reduction == ReductionType::MAX ? Combine::Max : Combine::Min);
  if (!self.requires_grad() && !other.requires_grad()) {
    return {extremes, no_winners};
  }
  const at::Tensor winners = extremes.new_full(extremes.sizes(), self._nnz(), at::kInt);
  Launch("ops/sparse/winners.comp", other.scalar_type())
      .input("rows", matrix.rows)
      .input("picks", matrix.columns, Describe::Strides)
      .input("weights", matrix.values, Describe::Strides)
      .input("dense", other)
      .input("extremes", extremes, Describe::Strides)
      .output("winners", winners, Describe::Strides)
      .divisors("width", std::max<int64_t>(other.size(1), 1))
      .run(self._nnz() * other.size(1));
  return {extremes, winners.to(no_winners.scalar_type())};
}

std::tuple<at::Tensor, at::Tensor> _sparse_mm_reduce_impl_backward_sparsecsr(
    const at::Tensor& self, const at::Tensor& grad_out, const at::Tensor& weight,
    std::string_view reduce, const at::Tensor& arg_out, std::array<bool, 2> output_mask) {
  const ReductionType reduction = at::native::get_reduction_enum(reduce);
  TORCH_CHECK(can_reduce(self, weight, reduction) && is_alike(grad_out, weight) &&
                  grad_out.sizes().equals(product_shape(self, weight)),
              "_sparse_mm_reduce_impl_backward: the gradient does not fit the product");
  const SparseMatrix matrix(self);
  at::Tensor for_values;
  at::Tensor for_weight;
  if (reduction == ReductionType::SUM || reduction == ReductionType::MEAN) {
    const at::Tensor grad =
        reduction == ReductionType::SUM ? grad_out : grad_out.div(row_lengths(self));
    for_values = output_mask[0] ? matrix.sample(grad, weight) : at::Tensor();
    for_weight = output_mask[1] ? matrix.transposed().times(grad) : at::Tensor();
  } else {
    for_values = matrix.values.new_zeros({self._nnz()});
    for_weight = weight.new_zeros(weight.sizes());
    if (self._nnz() > 0) {
      // An empty row names no entry.
      const at::Tensor won = arg_out.lt(self._nnz());
      const at::Tensor entries = arg_out.to(at::kLong).clamp_max(self._nnz() - 1);
      const at::Tensor picks = matrix.columns.take(entries).to(at::kLong);
      const auto weighted = [&](const at::Tensor& by) {
        return at::where(won, grad_out.mul(by), 0);
      };
      for_values.scatter_add_(0, entries.flatten(), weighted(weight.gather(0, picks)).flatten());
      for_weight.scatter_add_(0, picks, weighted(matrix.values.take(entries)));
    }
  }
  return {output_mask[0] ? with_csr_values(self, for_values) : at::Tensor(),
          output_mask[1] ? for_weight : at::Tensor()};
}

}  // namespace torch_vk::ops
