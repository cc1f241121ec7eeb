- own: [_thnn_fused_lstm_cell_backward_impl, _thnn_fused_gru_cell_backward]

# The CPU has no such cells; see unfused.h.
- own: [_thnn_fused_lstm_cell, _thnn_fused_gru_cell]
  gate: [any_dtype]
- autograd: [_thnn_fused_lstm_cell, _thnn_fused_gru_cell]

- composite: [lstm.input, lstm.data, gru.input, gru.data]
