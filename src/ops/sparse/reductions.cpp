// What combines the entries of one sparse tensor: coalescing, sums, products and softmax.

#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/ops/_log_softmax_backward_data.h>
#include <ATen/ops/_softmax_backward_data.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/stack.h>

#include "engines/sort/order.h"
#include "generated/sparse.h"
#include "ops/sparse/entries.h"
#include "ops/sparse/runs.h"

namespace torch_vk::ops {
namespace {

/// The entries of a COO tensor that differ only along one of its sparse dimensions.
class Pools {
 public:
  Pools(const at::Tensor& sparse, int64_t dim) {
    const at::Tensor indices = sparse._indices().clone();
    indices[dim].zero_();
    const Ranked sorted = sort_rows(places_of(indices, sparse.sizes()),
                                    Bounds{0, std::max<int64_t>(place_count(sparse) - 1, 0)});
    order_ = sorted.positions;
    runs_ = run_starts(sorted.values).cumsum(0).sub_(1);
    own_ = at::empty_like(runs_).index_put_({order_}, runs_);
  }

  /// For each entry, the combination of the values in its pool.
  at::Tensor total(const at::Tensor& values, Combine combine) const {
    const at::Tensor totals = values.new_empty(values.sizes());
    combine_runs(runs_, {values, order_}, combine, totals);
    return totals.index_select(0, own_);
  }

 private:
  at::Tensor order_;
  at::Tensor runs_;
  at::Tensor own_;
};

at::Tensor widened_values(const at::Tensor& values) {
  return values.to(c10::promoteTypes(values.scalar_type(), at::kFloat));
}

at::Tensor with_values(const at::Tensor& like, const at::Tensor& values) {
  return make_coo(like._indices().clone(), values.to(like.scalar_type()), like.sizes(),
                  like.is_coalesced());
}

at::Tensor softmax_of_entries(const at::Tensor& self, int64_t dim, bool half_to_float, bool log) {
  TORCH_CHECK(!half_to_float, "softmax of a sparse tensor does not convert half to float");
  dim = c10::maybe_wrap_dim(dim, self.dim());
  const at::Tensor input = self.coalesce();
  const at::Tensor values = widened_values(input._values());
  if (dim >= input.sparse_dim()) {
    const int64_t axis = std::min(dim - input.sparse_dim() + 1, values.dim() - 1);
    return with_values(input, log ? values.log_softmax(axis) : values.softmax(axis));
  }
  const Pools pools(input, dim);
  const at::Tensor shifted = values.sub(pools.total(values, Combine::Max));
  const at::Tensor powers = shifted.exp();
  const at::Tensor sums = pools.total(powers, Combine::Add);
  return with_values(input, log ? shifted.sub(sums.log()) : powers.div(sums));
}

at::Tensor softmax_gradient(const at::Tensor& grad_output, const at::Tensor& output, int64_t dim,
                            bool log) {
  TORCH_CHECK(grad_output.is_sparse() && output.is_sparse() &&
                  grad_output.sizes() == output.sizes() &&
                  grad_output.sparse_dim() == output.sparse_dim(),
              "the gradient of a sparse softmax must be sparse like its result");
  dim = c10::maybe_wrap_dim(dim, output.dim());
  const at::Tensor result = output.coalesce();
  const at::Tensor values = widened_values(result._values());
  const at::Tensor grad =
      look_up(grad_output.coalesce(), places_of(result)).values.to(values.scalar_type());
  if (dim >= result.sparse_dim()) {
    const int64_t axis = std::min(dim - result.sparse_dim() + 1, values.dim() - 1);
    const auto backward = log ? at::_log_softmax_backward_data : at::_softmax_backward_data;
    return with_values(result, backward(grad, values, axis, values.scalar_type()));
  }
  const at::Tensor sums = Pools(result, dim).total(log ? grad : grad.mul(values), Combine::Add);
  return with_values(result, log ? grad.sub(values.exp().mul(sums)) : grad.sub(sums).mul(values));
}

at::Tensor reduce_csr(const char* name, const at::Tensor& self, at::IntArrayRef dims, bool keepdim,
                      std::optional<at::ScalarType> dtype, Combine combine) {
  if (self.layout() != at::kSparseCsr || self.dim() != 2 || !keepdim) {
    return result_on_cpu(name, "dim_dtype", self, dims, keepdim, dtype);
  }
  const bool widens = combine == Combine::Add && at::isIntegralType(self.scalar_type(), true);
  const at::Tensor coo = self.to_sparse();
  const at::Tensor indices = coo._indices().clone();
  View::Extents sizes(self.sizes());
  const auto reduced = at::dim_list_to_bitset(dims, 2);
  for (int64_t dim = 0; dim < 2; ++dim) {
    if (dims.empty() || reduced[dim]) {
      indices[dim].zero_();
      sizes[dim] = 1;
    }
  }
  const at::Tensor values =
      coo._values().to(dtype.value_or(widens ? at::kLong : self.scalar_type()));
  return compress_like(merge_entries(make_coo(indices, values, sizes, false), combine), self);
}

}  // namespace

at::Tensor _coalesce_sparse(const at::Tensor& self) { return merge_entries(self, Combine::Add); }

/// Each entry takes the gradient of the sum that it went into.
at::Tensor _sparse_sum_backward_sparse(const at::Tensor& grad, const at::Tensor& self,
                                       at::IntArrayRef dim) {
  const at::Tensor input = self.coalesce();
  const auto summed = at::dim_list_to_bitset(dim, self.dim());
  std::vector<at::Tensor> kept;
  View::Extents shape{1};
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (d >= input.sparse_dim()) {
      shape.push_back(summed[d] ? 1 : self.size(d));
    } else if (!summed[d]) {
      kept.push_back(input._indices()[d]);
    }
  }
  TORCH_CHECK(
      kept.empty() ? !grad.is_sparse() : grad.is_sparse() && grad.sparse_dim() == std::ssize(kept),
      "the gradient of a sparse sum must have the layout of its result");
  at::Tensor values = grad;
  if (!kept.empty()) {
    values = look_up(grad.coalesce(), places_of(at::stack(kept), grad.sizes())).values;
    shape[0] = input._nnz();
  }
  values =
      values.reshape(shape).expand(input._values().sizes()).clone(at::MemoryFormat::Contiguous);
  return make_coo(input._indices().clone(), values, self.sizes(), /*is_coalesced=*/true);
}

at::Tensor _sparse_csr_sum_dim_dtype_sparsecsr(const at::Tensor& self, at::IntArrayRef dim,
                                               bool keepdim, std::optional<at::ScalarType> dtype) {
  return reduce_csr("aten::_sparse_csr_sum", self, dim, keepdim, dtype, Combine::Add);
}

at::Tensor _sparse_csr_prod_dim_dtype_sparsecsr(const at::Tensor& self, at::IntArrayRef dim,
                                                bool keepdim, std::optional<at::ScalarType> dtype) {
  return reduce_csr("aten::_sparse_csr_prod", self, dim, keepdim, dtype, Combine::Multiply);
}

at::Tensor _sparse_softmax_sparse(const at::Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_of_entries(self, dim, half_to_float, /*log=*/false);
}

at::Tensor _sparse_log_softmax_sparse(const at::Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_of_entries(self, dim, half_to_float, /*log=*/true);
}

at::Tensor _sparse_softmax_backward_data_sparse(const at::Tensor& grad_output,
                                                const at::Tensor& output, int64_t dim,
                                                const at::Tensor& /*self*/) {
  return softmax_gradient(grad_output, output, dim, /*log=*/false);
}

at::Tensor _sparse_log_softmax_backward_data_sparse(const at::Tensor& grad_output,
                                                    const at::Tensor& output, int64_t dim,
                                                    const at::Tensor& /*self*/) {
  return softmax_gradient(grad_output, output, dim, /*log=*/true);
}

}  // namespace torch_vk::ops
