# unary.cpp
- shared: [abs.out, neg.out, sign.out, sgn.out, reciprocal.out, sqrt.out, rsqrt.out, exp.out,
           expm1.out, log.out, log1p.out, log2.out, log10.out, tanh.out, sigmoid.out, erf.out,
           floor.out, ceil.out, trunc.out, round.out, isnan, isposinf.out, isneginf.out,
           logical_not.out, sin.out, cos.out, tan.out, asin.out, acos.out, atan.out]
# binary.cpp
- own: [add.out]
  shared: [sub.out, rsub.Tensor, mul.out, div.out, pow.Tensor_Tensor_out, pow.Tensor_Scalar_out,
           pow.Scalar_out, maximum.out, minimum.out, addcmul.out, logical_and.out, logical_or.out,
           logical_xor.out, atan2.out]
- shared: [addcdiv.out, lerp.Scalar_out, lerp.Tensor_out]
  gate: [floating]
- shared: [div.out_mode, floor_divide, floor_divide_.Tensor, floor_divide.out, remainder.Tensor_out,
           fmod.Tensor_out, bitwise_not.out, bitwise_and.Tensor_out, bitwise_or.Tensor_out,
           bitwise_xor.Tensor_out]
  gate: [integral]
# compare.cpp
- shared: [eq.Scalar_out, eq.Tensor_out, ne.Scalar_out, ne.Tensor_out, lt.Scalar_out, lt.Tensor_out,
           le.Scalar_out, le.Tensor_out, gt.Scalar_out, gt.Tensor_out, ge.Scalar_out, ge.Tensor_out,
           clamp.out, clamp.Tensor_out, clamp_min.out, clamp_min.Tensor_out, clamp_max.out,
           clamp_max.Tensor_out, where.self, where.self_out]
  own: [masked_fill_.Scalar, masked_fill_.Tensor, equal]
# activation.cpp
- shared: [relu, relu_, threshold.out, threshold_backward.grad_input, hardtanh, hardtanh_,
           hardtanh.out]
- shared: [hardtanh_backward, hardtanh_backward.grad_input, sigmoid_backward.grad_input,
           tanh_backward.grad_input, leaky_relu.out, leaky_relu_backward.grad_input, silu.out,
           silu_backward.grad_input, mse_loss.out, mse_loss_backward, mse_loss_backward.grad_input]
  own: [gelu.out, gelu_backward.grad_input]
  gate: [floating]
