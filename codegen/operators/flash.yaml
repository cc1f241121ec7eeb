# The operators that it chooses are registered by hand, in operators.cpp.
- own: [_fused_sdp_choice]
  gate: [any_dtype]
