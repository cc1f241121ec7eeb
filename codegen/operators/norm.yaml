- own:
    - native_batch_norm
    - native_batch_norm.out
    - native_batch_norm_backward
    - _native_batch_norm_legit
    - _native_batch_norm_legit.out
    - _native_batch_norm_legit.no_stats
    - _native_batch_norm_legit.no_stats_out
    - _batch_norm_with_update
    - _batch_norm_with_update.out
    - _batch_norm_no_update
    - batch_norm_update_stats
    - batch_norm_backward
    - native_layer_norm
    - native_layer_norm_backward
    - _fused_rms_norm
    - _fused_rms_norm_backward
    - native_group_norm
    - native_group_norm_backward
    - _weight_norm_interface
    - _weight_norm_interface_backward
  gate: [floating]

- composite: [rms_norm]

- shared: [renorm.out]
  gate: [floating, complex]

# These only call other operators, each of which has its own gate.
- own: [batch_norm_stats, batch_norm_gather_stats, batch_norm_gather_stats_with_counts,
        batch_norm_elemt, batch_norm_elemt.out, batch_norm_backward_reduce,
        batch_norm_backward_elemt]
  gate: [any_dtype]
