- foreach: [add.Scalar, add.ScalarList, sub.Scalar, sub.ScalarList, add.List, sub.List]
  kernel: foreach_kernel_rounding_scalar
- foreach: [mul.Scalar, mul.ScalarList, div.Scalar, div.ScalarList, clamp_min.Scalar,
            clamp_min.ScalarList, clamp_max.Scalar, clamp_max.ScalarList, addcmul.Scalar,
            addcmul.ScalarList, addcdiv.Scalar, addcdiv.ScalarList, lerp.Scalar, lerp.ScalarList,
            mul.List, mul.Tensor, div.List, div.Tensor, maximum.List, minimum.List, lerp.List, zero,
            neg, abs, sign, reciprocal, sqrt, rsqrt, exp, expm1, log, log1p, log2, log10, sin, cos,
            tan, asin, acos, atan, sinh, cosh, tanh, sigmoid, erf, floor, ceil, trunc, round, frac]
  kernel: foreach_kernel
- own: [_foreach_norm.Scalar]
  gate: [any_dtype]
- own: [_fused_adam_, _fused_adam_.tensor_lr, _fused_adamw_, _fused_adamw_.tensor_lr, _fused_sgd_,
        _fused_sgd_.tensor_lr, _fused_adagrad_, _fused_adagrad_.tensor_lr]
  gate: [floating]
