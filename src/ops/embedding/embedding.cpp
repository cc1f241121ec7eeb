// Embeddings and bags of them. The plain lookup is PyTorch's, through index_select.

#include "generated/embedding.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/searchsorted.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/index/count.h"
#include "engines/index/indexing.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

using OptionalTensor = std::optional<at::Tensor>;
/// The result, each index's bag, each bag's size without padding, and the rows of the maxima.
using Bags = std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor>;

enum BagMode : int64_t { kSum, kMean, kMax };

constexpr FaultKind kBadBag{FaultKind::Raises::RuntimeError,
                            "indices must lie below {limit}, and offsets must rise from 0 to at "
                            "most the number of indices, but got {value}"};

void check_rank(const char* name, const at::Tensor& tensor, int64_t rank) {
  TORCH_CHECK(tensor.dim() == rank, "expected ", name, " to have ", rank, " dimensions, but got ",
              tensor.dim());
}

/// Undefined if there are none.
at::Tensor checked_weights(const OptionalTensor& given, int64_t mode, at::ScalarType dtype,
                           int64_t count) {
  TORCH_CHECK(mode >= kSum && mode <= kMax, "embedding_bag: unknown mode ", mode);
  at::Tensor weights = given.value_or(at::Tensor());
  if (weights.defined()) {
    TORCH_CHECK(mode == kSum, "embedding_bag: per_sample_weights needs mode='sum'");
    check_dtype(weights, dtype);
    check_shape("per_sample_weights", weights, {count});
  }
  return weights;
}

at::Tensor bags_of(const at::Tensor& offsets, int64_t count) {
  return at::searchsorted(offsets.slice(0, 1), at::arange(count, offsets.options()),
                          offsets.scalar_type() == at::kInt, /*right=*/true);
}

/// What decides an index's share of its bag's gradient. Each may be undefined.
struct Sharing {
  View weights;
  View counts;
  /// For maxima: each index's row, and the row that has won in each column of each bag.
  View rows;
  View winners;
};

/// A row of gradient for each index, in the dtype that it is computed in.
at::Tensor shares_of(const at::Tensor& grad, const at::Tensor& bags, const Sharing& sharing = {}) {
  check_index_dtype(bags);
  at::Tensor shares = allocate_tensor({bags.numel(), grad.size(1)}, widened(grad.scalar_type()));
  Launch("ops/embedding/shares.comp", grad.scalar_type())
      .input("grad", grad)
      .input("bags", bags.reshape({-1}), Describe::Strides)
      .input("weights", sharing.weights, Describe::Strides)
      .input("counts", sharing.counts, Describe::Strides)
      .input("rows", sharing.rows, Describe::Strides)
      .input("winners", sharing.winners, Describe::Strides)
      .output("shares", shares, Describe::Strides)
      .run_over(shares);
  return shares;
}

Bags reduce_bags(const at::Tensor& weight, const at::Tensor& indices, const at::Tensor& offsets,
                 int64_t mode, const OptionalTensor& per_sample_weights, bool include_last_offset,
                 int64_t padding_idx, bool for_backward) {
  check_rank("weight", weight, 2);
  check_rank("offsets", offsets, 1);
  TORCH_CHECK(indices.dim() == 1 || indices.dim() == 2,
              "embedding_bag: the input must have 1 or 2 dimensions, but got ", indices.dim());
  TORCH_CHECK(!include_last_offset || offsets.numel() > 0,
              "embedding_bag: include_last_offset needs at least one offset");
  const at::ScalarType index_dtype = at::promoteTypes(indices.scalar_type(), offsets.scalar_type());
  const at::Tensor starts = offsets.to(index_dtype);
  check_index_dtype(starts);
  const at::Tensor weights =
      checked_weights(per_sample_weights, mode, weight.scalar_type(), indices.numel());

  const int64_t bags = offsets.numel() - static_cast<int64_t>(include_last_offset);
  const at::Tensor result = allocate_tensor({bags, weight.size(1)}, weight.scalar_type());
  const at::Tensor counts = starts.new_zeros(offsets.sizes());
  const at::Tensor winners = mode == kMax ? starts.new_empty(result.sizes()) : at::Tensor();
  Launch("ops/embedding/bag.comp", weight.scalar_type())
      .define("MEAN", static_cast<int64_t>(mode == kMean))
      .may_fault(kBadBag)
      .index("padding", padding_idx)
      .input("table", weight)
      .input("indices", indices.reshape({-1}))
      .input("offsets", starts)
      .input("weights", weights, Describe::Strides)
      .output("result", result, Describe::Strides)
      .output("counts", counts, Describe::Address)
      .output("winners", winners, Describe::Strides)
      .run_over(result);
  // In the shapes that CUDA gives, which traces expect.
  return {result,
          for_backward ? bags_of(starts, indices.numel()) : starts.new_empty({indices.numel()}),
          counts, winners.defined() ? winners : starts.new_empty({0})};
}

}  // namespace

at::Tensor embedding_dense_backward(const at::Tensor& grad_output, const at::Tensor& indices,
                                    int64_t num_weights, int64_t padding_idx,
                                    bool scale_grad_by_freq) {
  check_index_dtype(indices);
  const int64_t width = grad_output.size(-1);
  const at::Tensor rows = indices.reshape({-1});
  // A scatter rounds each sum only once, but one that is yet to be divided may not fit in 16 bits.
  const at::ScalarType dtype = grad_output.scalar_type();
  const at::Tensor sums =
      allocate_tensor({num_weights, width}, scale_grad_by_freq ? widened(dtype) : dtype).zero_();
  add_slices(sums, 0, rows, grad_output.reshape({rows.numel(), width}), 1, kIndexError);
  if (scale_grad_by_freq) {
    sums.div_(count_indices(rows, num_weights).clamp_min_(1).unsqueeze(1));
  }
  if (padding_idx >= 0 && padding_idx < num_weights) {
    sums[padding_idx].zero_();
  }
  return sums.to(dtype);
}

at::Tensor& embedding_renorm_(at::Tensor& self, const at::Tensor& indices, double max_norm,
                              double norm_type) {
  constexpr double kEpsilon = 1e-7;
  check_rank("the table", self, 2);
  check_index_dtype(indices);
  const c10::List<OptionalTensor> chosen{indices.reshape({-1})};
  const at::Tensor rows = self.index(chosen).to(widened(self.scalar_type()));
  protect_state_from(rows);
  const at::Tensor norms = at::linalg_vector_norm(rows, norm_type, 1, /*keepdim=*/true);
  const at::Tensor scales = norms.add(kEpsilon).reciprocal_().mul_(max_norm);
  scales.masked_fill_(norms.gt(max_norm).logical_not_(), 1);
  // Repeated indices all write the same row.
  return self.index_put_(chosen, rows.mul_(scales).to(self.scalar_type()));
}

Bags _embedding_bag(const at::Tensor& weight, const at::Tensor& indices, const at::Tensor& offsets,
                    bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/,
                    const OptionalTensor& per_sample_weights, bool include_last_offset,
                    int64_t padding_idx) {
  return reduce_bags(weight, indices, offsets, mode, per_sample_weights, include_last_offset,
                     padding_idx, /*for_backward=*/true);
}

Bags _embedding_bag_forward_only(const at::Tensor& weight, const at::Tensor& indices,
                                 const at::Tensor& offsets, bool /*scale_grad_by_freq*/,
                                 int64_t mode, bool /*sparse*/,
                                 const OptionalTensor& per_sample_weights, bool include_last_offset,
                                 int64_t padding_idx) {
  return reduce_bags(weight, indices, offsets, mode, per_sample_weights, include_last_offset,
                     padding_idx, /*for_backward=*/false);
}

at::Tensor _embedding_bag_dense_backward(const at::Tensor& grad, const at::Tensor& indices,
                                         const at::Tensor& offset2bag, const at::Tensor& bag_size,
                                         const at::Tensor& maximum_indices, int64_t num_weights,
                                         bool scale_grad_by_freq, int64_t mode,
                                         const OptionalTensor& per_sample_weights,
                                         int64_t padding_idx) {
  check_rank("the gradient", grad, 2);
  const at::Tensor weights =
      checked_weights(per_sample_weights, mode, grad.scalar_type(), offset2bag.numel());
  if (mode != kSum) {
    TORCH_CHECK(bag_size.dim() == 1 && bag_size.size(0) >= grad.size(0),
                "embedding_bag: bag_size must have an entry for each bag");
  }
  const at::Tensor rows = indices.reshape({-1});
  Sharing sharing{.weights = weights, .counts = mode == kMean ? View(bag_size) : View()};
  if (mode == kMax) {
    check_shape("maximum_indices", maximum_indices, grad.sizes());
    check_shape("offset2bag", offset2bag, rows.sizes());
    check_index_dtype(maximum_indices);
    check_index_dtype(rows);
    sharing = {.rows = rows, .winners = maximum_indices};
  }
  return ops::embedding_dense_backward(shares_of(grad, offset2bag, sharing), rows, num_weights,
                                       padding_idx, scale_grad_by_freq && mode != kMax)
      .to(grad.scalar_type());
}

at::Tensor _embedding_bag_per_sample_weights_backward(
    const at::Tensor& grad, const at::Tensor& weight, const at::Tensor& indices,
    const at::Tensor& offsets, const at::Tensor& offset2bag, int64_t mode, int64_t padding_idx) {
  TORCH_CHECK(mode == kSum, "embedding_bag: per_sample_weights needs mode='sum'");
  check_rank("the gradient", grad, 2);
  const at::Tensor bags = offset2bag.numel() > 0 ? offset2bag : bags_of(offsets, indices.numel());
  const at::Tensor rows = indices.to(at::kLong);
  const at::Tensor products = shares_of(grad, bags).mul_(weight.index_select(0, rows));
  return products.sum(1).masked_fill_(rows.eq(padding_idx), 0).to(grad.scalar_type());
}

}  // namespace torch_vk::ops
