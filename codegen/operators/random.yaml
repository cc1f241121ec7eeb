- shared: [random_, random_.from, random_.to, bernoulli_.float, bernoulli_.Tensor, bernoulli.out,
           geometric_]
  own: [native_dropout_backward]
- shared: [uniform_, normal_, normal.Tensor_float, normal.Tensor_float_out, normal.float_Tensor,
           normal.float_Tensor_out, normal.Tensor_Tensor, normal.Tensor_Tensor_out]
  gate: [floating, complex]
- shared: [exponential_, cauchy_, log_normal_]
  own: [poisson, binomial, _standard_gamma, _sample_dirichlet, native_dropout, _fused_dropout,
        _masked_scale, rrelu_with_noise, rrelu_with_noise_, rrelu_with_noise.out]
  gate: [floating]
# multinomial.cpp
- own: [multinomial, multinomial.out]
  gate: [floating]
