- own: [_thnn_fused_lstm_cell_backward_impl, _thnn_fused_gru_cell_backward]

# The CPU has no such cells; see unfused.h.
- own: [_thnn_fused_lstm_cell, _thnn_fused_gru_cell]
  gate: [any_dtype]
