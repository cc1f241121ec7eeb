- shared: [_to_sparse, _to_sparse.sparse_dim, _to_sparse_csr, _to_sparse_csc, _to_sparse_bsr,
           _to_sparse_bsc]
  gate: [any_dtype]
- own: [_convert_indices_from_coo_to_csr.out, _convert_indices_from_csr_to_coo.out]
- own: [_coalesce, mul.out, addmm_, bmm, _sparse_sum_backward, sparse_mask, _sparse_mask_projection]
  gate: [complex]
  keys: [SparsePrivateUse1]
- own: [_sparse_softmax, _sparse_log_softmax, _sparse_softmax_backward_data,
        _sparse_log_softmax_backward_data]
  gate: [floating]
  keys: [SparsePrivateUse1]
- own: [add.out, mm, addmm, addmm.out]
  gate: [complex]
  keys: [SparsePrivateUse1, SparseCsrPrivateUse1]
- own: [addmv.out, sparse_sampled_addmm, _sparse_csr_sum.dim_dtype, _sparse_csr_prod.dim_dtype]
  gate: [complex]
  keys: [SparseCsrPrivateUse1]
- own: [_sparse_mm_reduce_impl, _sparse_mm_reduce_impl_backward]
  gate: [floating]
  keys: [SparseCsrPrivateUse1]
- own: [_to_sparse, _to_sparse_bsr, _to_sparse_bsc]
  gate: [any_dtype]
  keys: [SparsePrivateUse1, SparseCsrPrivateUse1]
# The CPU's kernels for these only call dense operators on the indices and the values.
- boxed: [empty.memory_format, empty_like, clone, copy_, resize_as_sparse_, zero_, _nnz, sparse_dim,
          dense_dim, values, _to_dense, _to_sparse.sparse_dim, _to_sparse_csr, _to_sparse_csc,
          add.Tensor, add_.Tensor, mul.Tensor, mul_.Tensor, mm.out, sum, sum.dim_IntList,
          abs*, asin*, asinh*, atan*, atanh*, ceil*, deg2rad*, erf*, erfinv*, expm1*, floor*, frac*,
          log1p*, neg*, rad2deg*, round*, sgn*, sign*, sin*, sinh*, sqrt*, tan*, tanh*, trunc*, relu,
          relu_, signbit, signbit.out, isnan, isinf, isposinf, isposinf.out, isneginf, isneginf.out,
          conj_physical.out, threshold_backward, threshold_backward.grad_input]
  kernel: device_neutral_kernel
  keys: [SparsePrivateUse1, SparseCsrPrivateUse1]
- boxed: [_sparse_coo_tensor_with_dims, _sparse_coo_tensor_with_dims_and_tensors, zeros.out,
          sparse_resize_, sparse_resize_and_clear_, copy_sparse_to_sparse_, _dimI, _dimV, _indices,
          indices, _values, is_coalesced, _coalesced_, _sparse_broadcast_to, cat, narrow_copy,
          permute, unsqueeze, view_as_real, view_as_complex, sub.Tensor, sub_.Tensor, sub.out,
          div.Tensor, div_.Tensor, div.out, div.Tensor_mode, div_.Tensor_mode, div.out_mode,
          floor_divide, floor_divide_.Tensor, floor_divide.out, pow.Tensor_Scalar,
          pow.Tensor_Scalar_out, nan_to_num*, mv, any, native_norm, native_norm.ScalarOpt_dim_dtype,
          norm.ScalarOpt_dim, norm.ScalarOpt_dim_dtype]
  kernel: device_neutral_kernel
  keys: [SparsePrivateUse1]
- boxed: [crow_indices, col_indices, ccol_indices, row_indices, resize_, select.int, select_copy.int,
          sparse_mask, mul.out, mul.Scalar, mul_.Scalar, fill_.Scalar, normal_, angle, angle.out,
          _conj_physical, conj_physical_]
  kernel: device_neutral_kernel
  keys: [SparseCsrPrivateUse1]
