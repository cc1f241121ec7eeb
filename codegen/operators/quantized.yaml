- shared: [dequantize.self]
  gate: [any_dtype]
- direct: [_copy_from, int_repr, dequantize.self]
  keys: [QuantizedPrivateUse1]
# The CPU's kernels for these touch no element.
- boxed: [empty.memory_format, empty_like, _empty_affine_quantized, empty_quantized, empty_strided,
          _empty_per_channel_affine_quantized, set_.source_Storage_storage_offset, clone, q_scale,
          q_zero_point, q_per_channel_scales, q_per_channel_zero_points, q_per_channel_axis, qscheme,
          as_strided, view, _reshape_alias, unfold, squeeze, squeeze.dim, squeeze.dims, unsqueeze]
  kernel: device_neutral_kernel
  keys: [QuantizedPrivateUse1]
- own: [_weight_int8pack_mm, _convert_weight_to_int4pack, _weight_int4pack_mm]
- own: [_scaled_mm, _scaled_mm.out]
  gate: [any_dtype, unstructured]
