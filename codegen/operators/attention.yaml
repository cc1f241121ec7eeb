# These only call other operators, each of which has its own gate.
- shared: [_transformer_encoder_layer_fwd, _nested_tensor_from_mask,
           _nested_tensor_from_mask_left_aligned, _nested_from_padded]
  own: [_native_multi_head_attention, _transform_bias_rescale_qkv]
  gate: [any_dtype]
