- own: [_fused_sdp_choice]
  gate: [any_dtype]
# A wrapper would refuse the seed, which is on the host.
- direct: [_scaled_dot_product_fused_attention_overrideable,
           _scaled_dot_product_fused_attention_overrideable_backward]
  autograd: [_scaled_dot_product_fused_attention_overrideable_backward]
- composite: [scaled_dot_product_attention]
