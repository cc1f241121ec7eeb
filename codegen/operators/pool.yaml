- own:
    - max_pool2d_with_indices.out
    - max_pool3d_with_indices
    - max_pool3d_with_indices.out
    - avg_pool2d.out
    - avg_pool3d.out

- own:
    - max_pool2d_with_indices_backward.grad_input
    - max_pool3d_with_indices_backward
    - max_pool3d_with_indices_backward.grad_input
    - adaptive_max_pool2d.out
    - adaptive_max_pool2d_backward.grad_input
    - adaptive_max_pool3d.out
    - adaptive_max_pool3d_backward.grad_input
    - avg_pool2d_backward.grad_input
    - avg_pool3d_backward.grad_input
    - _adaptive_avg_pool2d
    - _adaptive_avg_pool2d_backward
    - _adaptive_avg_pool3d
    - _adaptive_avg_pool3d_backward
    - adaptive_avg_pool2d.out
    - adaptive_avg_pool3d.out
    - adaptive_avg_pool3d_backward.grad_input
    - fractional_max_pool2d.output
    - fractional_max_pool2d_backward.grad_input
    - fractional_max_pool3d.output
    - fractional_max_pool3d_backward
    - fractional_max_pool3d_backward.grad_input
    - max_unpool2d
    - max_unpool2d.out
    - max_unpool3d
    - max_unpool3d.out
  gate: [floating]

- own: [im2col, im2col.out, col2im, col2im.out, unfold_backward]
  gate: [complex]

- own: [channel_shuffle]
  gate: [any_dtype]
- composite: [native_channel_shuffle]
