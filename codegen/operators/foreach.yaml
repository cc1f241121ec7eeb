# pointwise.cpp registers the elementwise _foreach_ operators itself.
- own: [_foreach_norm.Scalar]
  gate: [any_dtype]
- own: [_fused_adam_, _fused_adam_.tensor_lr, _fused_adamw_, _fused_adamw_.tensor_lr, _fused_sgd_,
        _fused_sgd_.tensor_lr, _fused_adagrad_, _fused_adagrad_.tensor_lr]
  gate: [floating]
