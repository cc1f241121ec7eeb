- shared: [index.Tensor_out, index_fill_.int_Scalar, index_fill_.int_Tensor, flip, gather.out,
           scatter.value_out]
  own: [index_select, index_select.out, nonzero, nonzero.out, masked_select]
- shared: [_index_put_impl_, index_copy.out, scatter.src_out, scatter_add.out]
  own: [index_add.out]
  gate: [atomic]
- own: [embedding_dense_backward]
  gate: [floating, atomic]
