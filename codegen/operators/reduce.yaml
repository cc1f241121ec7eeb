- shared: [sum.IntList_out, mean.out, prod, prod.int_out, all.out, all.dims_out, all.all_out,
           any.out, any.dims_out, any.all_out, nansum, nansum.out]
  gate: [complex]
- shared: [amax.out, amin.out, aminmax.out, _aminmax, _aminmax.dim, argmax.out, argmin.out, max,
           max.unary_out, max.dim_max, min, min.unary_out, min.dim_min, hash_tensor.out]
- shared: [norm.out, norm.dtype_out, linalg_vector_norm.out]
  own: [var.correction, var.correction_out, var_mean.correction, std.correction, std.correction_out,
        std_mean.correction]
  gate: [floating, complex]
