- own:
    - _softmax.out
    - _log_softmax.out
    - _safe_softmax
    - _softmax_backward_data.out
    - _log_softmax_backward_data.out
  gate: [floating]
