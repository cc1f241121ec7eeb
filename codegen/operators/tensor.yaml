- shared: [as_strided, view, _reshape_alias, unfold, view_as_real, view_as_complex, is_set_to,
           set_.source_Storage, set_.source_Tensor]
  own: [record_stream]
  gate: [view]
- own: [empty.memory_format, empty_strided, _efficientzerotensor, resize_, set_,
        set_.source_Storage_storage_offset, _local_scalar_dense, cat.out, narrow_copy,
        narrow_copy.out, fill_.Tensor]
  shared: [fill_.Scalar, zero_]
  gate: [any_dtype]
- own: [_copy_from]  # it guards the device itself: either side may be the host
  gate: [view]
- own: [linspace.out, logspace.out, eye.out, eye.m_out, tril.out, triu.out]
  gate: [complex]
- own: [arange.start_out, range.out, tril_indices, triu_indices]
# PyTorch resolves lazy conjugation and negation by copying, so copies must see the bits.
- boxed: [_copy_from]
  kernel: fallthrough
  keys: [Conjugate, Negative]
- composite: [_has_compatible_shallow_copy_type]
