- own: [convolution_overrideable, convolution_backward_overrideable]
  gate: [heavy]
- direct: [convolution_overrideable, convolution_backward_overrideable]
  keys: [CPU]
# These have a default kernel, which hides them from the fallback, and yet it is for the CPU only.
- boxed: [mkldnn_convolution, _nnpack_spatial_convolution]
  kernel: cpu_route
