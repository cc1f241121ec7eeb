- shared: [random_, random_.from, random_.to, bernoulli_.float, bernoulli_.Tensor, bernoulli.out]
- shared: [uniform_, normal_, exponential_, normal.Tensor_float, normal.Tensor_float_out,
           normal.float_Tensor, normal.float_Tensor_out, normal.Tensor_Tensor,
           normal.Tensor_Tensor_out]
  own: [native_dropout, native_dropout_backward]
  gate: [floating]
