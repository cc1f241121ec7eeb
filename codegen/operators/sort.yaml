# sort.cpp
- own: [sort.values_stable, topk.values, kthvalue.values, median, median.dim_values, nanmedian,
        nanmedian.dim_values, mode, mode.values]
- composite: [value_selecting_reduction_backward]
# permutation.cpp
- own: [randperm.generator_out]
# unique.cpp
- own: [_unique, _unique2, unique_dim, unique_consecutive, unique_dim_consecutive]
# search.cpp
- own: [searchsorted.Tensor, searchsorted.Tensor_out, searchsorted.Scalar, searchsorted.Scalar_out,
        bucketize.Tensor, bucketize.Tensor_out, bucketize.Scalar, isin.Tensor_Tensor_out,
        isin.Scalar_Tensor_out]
  shared: [isin.Tensor_Scalar_out]
# quantile.cpp
- composite: [quantile, quantile.out, nanquantile, nanquantile.out]
