- own: [grid_sampler_2d, grid_sampler_3d, _grid_sampler_2d_cpu_fallback]
  gate: [floating]

- own: [grid_sampler_2d_backward, grid_sampler_3d_backward, _grid_sampler_2d_cpu_fallback_backward]
  gate: [floating, atomic]
