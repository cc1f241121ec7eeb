// Attention over jagged batches, and flex attention. python/torch_vk/ routes PyTorch's calls here.

#include <torch/library.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/index/indexing.h"
#include "ops/flash/calls.h"
#include "ops/flash/kernels.h"

namespace torch_vk::ops::flash {
namespace {

using ThreeTensors = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

Attention jagged_call(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                      const at::Tensor& query_offsets, const at::Tensor& key_offsets,
                      double dropout_p, bool is_causal, std::optional<double> scale) {
  Attention call = checked_call(query, key, value, {}, dropout_p, is_causal, scale);
  TORCH_CHECK(query.size(0) == 1 && query_offsets.dim() == 1 && query_offsets.numel() > 1 &&
                  query_offsets.sizes() == key_offsets.sizes(),
              "jagged attention: queries and keys must have the same number of sequences");
  check_index_dtype(query_offsets);
  check_index_dtype(key_offsets);
  call.query_offsets = query_offsets;
  call.key_offsets = key_offsets;
  return call;
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> jagged_attention(
    const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
    const at::Tensor& query_offsets, const at::Tensor& key_offsets, double dropout_p,
    bool is_causal, std::optional<double> scale) {
  const OperatorScope scope("jagged attention", kGate, query, key, value, query_offsets,
                            key_offsets);
  Attention call =
      jagged_call(query, key, value, query_offsets, key_offsets, dropout_p, is_causal, scale);
  const auto philox = draw_philox(call);
  return std::tuple_cat(attend(call), philox);
}

ThreeTensors jagged_attention_backward(const at::Tensor& grad, const at::Tensor& result,
                                       const at::Tensor& logsumexp, const at::Tensor& seed,
                                       const at::Tensor& offset, const at::Tensor& query,
                                       const at::Tensor& key, const at::Tensor& value,
                                       const at::Tensor& query_offsets,
                                       const at::Tensor& key_offsets, double dropout_p,
                                       bool is_causal, std::optional<double> scale) {
  const OperatorScope scope("jagged attention", kGate, grad, result, logsumexp, query, key, value,
                            query_offsets, key_offsets);
  const Attention call =
      jagged_call(query, key, value, query_offsets, key_offsets, dropout_p, is_causal, scale);
  check_results(call, grad, result, logsumexp);
  return attend_backward(with_philox(call, seed, offset), grad, result, logsumexp);
}

/// A BlockMask has counts and columns of its partial blocks, and maybe of its full ones.
at::Tensor block_table(at::TensorList lists, int64_t rows, int64_t columns) {
  const at::Tensor& first = lists[0];
  at::Tensor table = allocate_tensor({first.size(0), first.size(1), rows, columns}, at::kByte);
  table.zero_();
  for (size_t i = 0; i + 1 < lists.size(); i += 2) {
    const at::Tensor listed = lists[i + 1].narrow(2, 0, rows);
    check_shape("the counts of a block mask", lists[i], lists[i + 1].sizes().slice(0, 3));
    check_shape("a block mask", listed, {first.size(0), first.size(1), rows, listed.size(-1)});
    Launch("ops/flash/list_blocks.comp", at::kInt)
        .input("counts", lists[i], Describe::Strides)
        .input("columns", listed, Describe::Strides)
        .output("blocks", table)
        .index("kind", static_cast<int64_t>(i / 2 + 1))
        .may_fault(kIndexError)
        .run_over(listed);
  }
  return table;
}

Attention flex_call(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                    double scale, const std::vector<std::string>& code, at::TensorList captured,
                    at::IntArrayRef numbers, at::TensorList lists, at::IntArrayRef block_size) {
  Attention call = checked_call(query, key, value, {}, 0, false, scale);
  TORCH_CHECK(lists.size() >= 2 && block_size.size() == 2 && block_size[0] > 0 && block_size[1] > 0,
              "flex_attention: the block mask is malformed");
  const std::array size{std::min(block_size[0], query.size(2)),
                        std::min(block_size[1], key.size(2))};
  call.flex = Flex{.code = code,
                   .captured = captured.vec(),
                   .numbers = numbers.vec(),
                   .blocks = block_table(lists, ceil_div(query.size(2), size[0]),
                                         ceil_div(key.size(2), size[1])),
                   .block_size = size};
  return call;
}

std::tuple<at::Tensor, at::Tensor> flex_attention(const at::Tensor& query, const at::Tensor& key,
                                                  const at::Tensor& value, double scale,
                                                  const std::vector<std::string>& code,
                                                  at::TensorList captured, at::IntArrayRef numbers,
                                                  at::TensorList lists,
                                                  at::IntArrayRef block_size) {
  const OperatorScope scope("flex_attention", kGate, query, key, value, captured, lists);
  return attend(flex_call(query, key, value, scale, code, captured, numbers, lists, block_size));
}

ThreeTensors flex_attention_backward(const at::Tensor& grad, const at::Tensor& result,
                                     const at::Tensor& logsumexp,
                                     const std::optional<at::Tensor>& grad_logsumexp,
                                     const at::Tensor& query, const at::Tensor& key,
                                     const at::Tensor& value, double scale,
                                     const std::vector<std::string>& code, at::TensorList captured,
                                     at::IntArrayRef numbers, at::TensorList lists,
                                     at::IntArrayRef block_size) {
  const OperatorScope scope("flex_attention", kGate, grad, result, logsumexp, grad_logsumexp, query,
                            key, value, captured, lists);
  const Attention call =
      flex_call(query, key, value, scale, code, captured, numbers, lists, block_size);
  check_results(call, grad, result, logsumexp);
  if (grad_logsumexp) {
    check_shape("the gradient of logsumexp", *grad_logsumexp, logsumexp.sizes());
  }
  return attend_backward(call, grad, result, logsumexp, grad_logsumexp.value_or(at::Tensor()));
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  const std::string jagged =
      "Tensor query, Tensor key, Tensor value, Tensor query_offsets, Tensor key_offsets, "
      "float dropout_p, bool is_causal, float? scale) -> (Tensor, Tensor, Tensor";
  library.def(("jagged_attention(" + jagged + ", Tensor)").c_str(),
              {at::Tag::nondeterministic_seeded});
  library.def(("jagged_attention_backward(Tensor grad, Tensor result, Tensor logsumexp, "
               "Tensor seed, Tensor offset, " +
               jagged + ")")
                  .c_str());
  const std::string flex =
      "Tensor query, Tensor key, Tensor value, float scale, str[] code, Tensor[] captured, "
      "SymInt[] numbers, Tensor[] lists, SymInt[] block_size) -> (Tensor, Tensor";
  library.def(("flex_attention(" + flex + ")").c_str());
  library.def(("flex_attention_backward(Tensor grad, Tensor result, Tensor logsumexp, "
               "Tensor? grad_logsumexp, " +
               flex + ", Tensor)")
                  .c_str());
}

TORCH_LIBRARY_IMPL(torch_vk, PrivateUse1, library) {
  library.impl("jagged_attention", &jagged_attention);
  library.impl("jagged_attention_backward", &jagged_attention_backward);
  library.impl("flex_attention", &flex_attention);
  library.impl("flex_attention_backward", &flex_attention_backward);
}

}  // namespace
}  // namespace torch_vk::ops::flash
