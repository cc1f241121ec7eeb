// The CPU's fused attention takes a mask together with is_causal. The composed attention, which
// runs here, refuses that pair, so the two are merged first.

#include <ATen/ops/_scaled_dot_product_attention_math_native.h>
#include <ATen/ops/ones.h>

#include <limits>

#include "generated/transformer.h"

namespace torch_vk::ops {

std::tuple<at::Tensor, at::Tensor> _scaled_dot_product_attention_math(
    const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
    const std::optional<at::Tensor>& attn_mask, double dropout_p, bool is_causal,
    const std::optional<at::Tensor>& dropout_mask, std::optional<double> scale, bool enable_gqa) {
  std::optional<at::Tensor> mask = attn_mask;
  if (is_causal && mask && mask->defined() && mask->is_floating_point()) {
    const at::Tensor future =
        at::ones_symint({query.sym_size(-2), key.sym_size(-2)}, query.options().dtype(at::kBool))
            .triu(1);
    mask = mask->masked_fill(future, -std::numeric_limits<double>::infinity());
    is_causal = false;
  }
  return at::native::_scaled_dot_product_attention_math(query, key, value, mask, dropout_p,
                                                        is_causal, dropout_mask, scale, enable_gqa);
}

}  // namespace torch_vk::ops
