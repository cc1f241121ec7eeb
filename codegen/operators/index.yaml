# advanced.cpp
- own: [index.Tensor, index.Tensor_out]
  gate: [complex, unstructured]
- shared: [index_fill_.int_Scalar, index_fill_.int_Tensor, index_copy.out, take,
           take.out, put_, flip, roll]
  own: [_index_put_impl_]
  gate: [complex]
# along_dimension.cpp
- shared: [gather.out, scatter.src_out, scatter.value_out, scatter.reduce_out,
           scatter.value_reduce_out, scatter_add.out, scatter_reduce.two_out]
  own: [index_select, index_select.out, index_add.out, index_reduce.out]
  gate: [complex]
# nonzero.cpp
- own: [nonzero, nonzero.out, nonzero_static, nonzero_static.out, count_nonzero.dim_IntList,
        masked_select, masked_select.out, masked_scatter_, repeat_interleave.Tensor]
  gate: [complex]
# segments.cpp
- shared: [segment_reduce, _segment_reduce_backward]
  gate: [floating]
