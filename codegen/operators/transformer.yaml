# These only call other operators, each of which has its own gate.
- shared: [_transformer_encoder_layer_fwd, _nested_tensor_from_mask,
           _nested_tensor_from_mask_left_aligned, _nested_from_padded]
  own: [_native_multi_head_attention, _transform_bias_rescale_qkv]
  gate: [any_dtype]
- composite: [_scaled_dot_product_attention_math]
# Enough for the encoder's layers, also where hooks or a subclass keep them from fusing. The CPU's
# kernels for the boxed ones only call dense operators on the nested tensor's buffer.
- boxed: [_transformer_encoder_layer_fwd, _native_multi_head_attention,
          _nested_tensor_softmax_with_shape, _nested_tensor_size, _nested_tensor_strides,
          _nested_tensor_storage_offsets, to_padded_tensor, unbind.int, select.int, values, alias,
          detach, clone, empty_like, copy_, _to_copy, add.Tensor, add_.Tensor, mul.Tensor,
          mul.Scalar, linear, native_dropout, relu, relu_, gelu, gelu_, silu, tanh]
  direct: [_transform_bias_rescale_qkv, native_layer_norm]
  kernel: device_neutral_kernel
  keys: [NestedTensorPrivateUse1]
