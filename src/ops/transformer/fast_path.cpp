// The transformer layers in eval mode. PyTorch composes their fused operators from ordinary ones,
// but for the steps below. Given a padding mask, its encoder packs the batch into a nested tensor.

#include <ATen/NestedTensorImpl.h>
#include <ATen/ops/_native_multi_head_attention_native.h>
#include <ATen/ops/_transform_bias_rescale_qkv.h>
#include <ATen/ops/add.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/native_layer_norm.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <cmath>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "generated/transformer.h"

namespace torch_vk::ops {

std::tuple<at::Tensor, at::Tensor, at::Tensor> _transform_bias_rescale_qkv(
    const at::Tensor& qkv, const at::Tensor& qkv_bias, int64_t num_heads) {
  TORCH_CHECK(qkv.dim() == 3 && num_heads > 0 && qkv.size(2) % (3 * num_heads) == 0,
              "expected qkv to be [batch, length, 3 x heads x features] with ", num_heads,
              " heads, but got ", qkv.sizes());
  TORCH_CHECK_NOT_IMPLEMENTED(qkv.is_floating_point(), "attention is not implemented for ",
                              qkv.scalar_type());
  check_shape("qkv_bias", qkv_bias, qkv.size(2));
  check_dtype(qkv_bias, qkv.scalar_type());
  const int64_t features = qkv.size(2) / (3 * num_heads);
  const at::Tensor heads =
      allocate_tensor({3, qkv.size(0), num_heads, qkv.size(1), features}, qkv.scalar_type());
  at::Tensor interleaved = heads.permute({1, 3, 0, 2, 4});
  at::add_out(interleaved, qkv.view(interleaved.sizes()), qkv_bias.view({3, num_heads, features}));
  return {heads[0].div_(std::sqrt(static_cast<double>(features))), heads[1], heads[2]};
}

/// PyTorch's own version stores all the scores. It stays for masks, whose hidden rows it makes NaN.
std::tuple<at::Tensor, at::Tensor> _native_multi_head_attention(
    const at::Tensor& query, const at::Tensor& key, const at::Tensor& value, int64_t embed_dim,
    int64_t num_head, const at::Tensor& qkv_weight, const at::Tensor& qkv_bias,
    const at::Tensor& proj_weight, const at::Tensor& proj_bias,
    const std::optional<at::Tensor>& mask, bool need_weights, bool average_attn_weights,
    std::optional<int64_t> mask_type) {
  const bool is_plain_self_attention =
      !need_weights && !(mask && mask->defined()) && query.is_same(key) && query.is_same(value) &&
      query.dim() == 3 && query.is_floating_point() && query.numel() > 0 && num_head > 0 &&
      embed_dim % num_head == 0 && qkv_weight.sizes().equals({3 * embed_dim, embed_dim}) &&
      qkv_bias.sizes().equals(3 * embed_dim);
  if (!is_plain_self_attention) {
    return at::native::native_multi_head_attention_cpu(
        query, key, value, embed_dim, num_head, qkv_weight, qkv_bias, proj_weight, proj_bias, mask,
        need_weights, average_attn_weights, mask_type);
  }
  const at::Tensor heads = at::linear(query, qkv_weight, qkv_bias)
                               .unflatten(2, {3, num_head, embed_dim / num_head})
                               .permute({2, 0, 3, 1, 4});
  const at::Tensor attended = at::scaled_dot_product_attention(heads[0], heads[1], heads[2]);
  return {at::linear(attended.transpose(1, 2).flatten(2), proj_weight, proj_bias), at::Tensor()};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> _transform_bias_rescale_qkv_nestedtensor(
    const at::Tensor& qkv, const at::Tensor& qkv_bias, int64_t num_heads) {
  return at::_transform_bias_rescale_qkv(qkv.to_padded_tensor(0), qkv_bias, num_heads);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> native_layer_norm_nestedtensor(
    const at::Tensor& input, c10::SymIntArrayRef symbolic_shape,
    const std::optional<at::Tensor>& weight, const std::optional<at::Tensor>& bias, double eps) {
  const at::IntArrayRef normalized_shape = C10_AS_INTARRAYREF_SLOW(symbolic_shape);
  const at::Tensor packed = input.contiguous();
  const at::native::NestedTensorImpl* nested = at::native::get_nested_tensor_impl(packed);
  View::Extents rows{-1};
  rows.append(normalized_shape.begin(), normalized_shape.end());
  for (int64_t back = 1; back <= std::ssize(normalized_shape); ++back) {
    TORCH_CHECK(back < packed.dim() && nested->opt_size(-back) == rows.end()[-back],
                "normalized_shape ", normalized_shape,
                " must match the last, regular dimensions of the nested tensor");
  }
  const auto [out, mean, rstd] =
      at::native_layer_norm(nested->get_buffer().view(rows), normalized_shape, weight, bias, eps);
  return {at::detail::make_tensor<at::native::NestedTensorImpl>(out.view(-1),
                                                                nested->get_nested_sizes()),
          mean.view(-1), rstd.view(-1)};
}

}  // namespace torch_vk::ops
