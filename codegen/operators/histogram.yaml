- shared: [histogram.bins_tensor, histogram.bins_tensor_out, histogram.bin_ct, histogram.bin_ct_out,
           _histogramdd_bin_edges, _histogramdd_from_bin_cts, _histogramdd_from_bin_tensors]
  gate: [floating]
- own: [histc, histc.out, bincount]
