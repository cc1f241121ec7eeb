# unary.cpp
- shared: [abs.out, neg.out, sgn.out, angle, angle.out, conj_physical.out, sqrt.out,
           rsqrt.out, exp.out, exp2.out, expm1.out, log.out, log1p.out, log2.out, log10.out, sin.out,
           cos.out, tan.out, asin.out, acos.out, atan.out, sinh.out, cosh.out, tanh.out, asinh.out,
           acosh.out, atanh.out, sinc.out, sigmoid.out, isnan, nan_to_num.out, logical_not.out]
  own: [conj_physical_]
  gate: [complex]
- shared: [reciprocal.out]
  gate: [complex]
- shared: [sign.out, signbit.out, floor.out, ceil.out, trunc.out, round.out, round.decimals_out,
           frac.out, frexp.Tensor_out, isposinf.out, isneginf.out, logit, logit_, logit.out]
# binary.cpp
- own: [add.out, pow.Scalar_out]
  shared: [sub.out, rsub.Tensor, mul.out, div.out, pow.Tensor_Tensor_out, pow.Tensor_Scalar_out,
           addcmul.out, addcdiv.out, lerp.Scalar_out, lerp.Tensor_out,
           logaddexp.out, logical_and.out, logical_or.out, logical_xor.out, complex.out, polar.out,
           ldexp.Tensor, ldexp_, ldexp.out]
  gate: [complex]
- shared: [div.out_mode, floor_divide, floor_divide_.Tensor, floor_divide.out, remainder.Tensor_out,
           remainder.Scalar_Tensor, fmod.Tensor_out, atan2.out, copysign.out, hypot.out,
           nextafter.out, logaddexp2.out, xlogy.OutTensor, special_xlog1py.out]
- shared: [bitwise_not.out, bitwise_and.Tensor_out, bitwise_or.Tensor_out, bitwise_xor.Tensor_out,
           bitwise_left_shift.Tensor_out, bitwise_right_shift.Tensor_out, __lshift__.Scalar,
           __lshift__.Tensor, __ilshift__.Scalar, __ilshift__.Tensor, __rshift__.Scalar,
           __rshift__.Tensor, __irshift__.Scalar, __irshift__.Tensor, gcd.out, lcm.out]
  gate: [integral]
# compare.cpp
- shared: [eq.Scalar_out, eq.Tensor_out, ne.Scalar_out, ne.Tensor_out, where.self, where.self_out,
           _assert_async, _assert_async.msg, _functional_assert_async.msg]
  own: [masked_fill_.Scalar, masked_fill_.Tensor, equal]
  gate: [complex]
- shared: [lt.Scalar_out, lt.Tensor_out, le.Scalar_out, le.Tensor_out, gt.Scalar_out, gt.Tensor_out,
           ge.Scalar_out, ge.Tensor_out, maximum.out, minimum.out, fmax.out, fmin.out, heaviside.out,
           clamp.out, clamp.Tensor_out, clamp_min.out, clamp_min.Tensor_out, clamp_max.out,
           clamp_max.Tensor_out]
# activation.cpp
- shared: [relu, relu_, threshold.out, threshold_backward.grad_input, hardtanh, hardtanh_,
           hardtanh.out]
- shared: [sigmoid_backward.grad_input, tanh_backward.grad_input, silu.out]
  gate: [floating, complex]
- shared: [hardtanh_backward, hardtanh_backward.grad_input, leaky_relu.out,
           leaky_relu_backward.grad_input, _prelu_kernel, _prelu_kernel_backward, elu.out,
           elu_backward.grad_input, softplus.out, softplus_backward.grad_input, hardshrink.out,
           hardshrink_backward.grad_input, softshrink.out, softshrink_backward.grad_input,
           logit_backward.grad_input, silu_backward.grad_input, mish.out, mish_backward,
           hardsigmoid.out, hardsigmoid_backward.grad_input, hardswish, hardswish_, hardswish.out,
           hardswish_backward, glu_backward, glu_backward.grad_input, glu_jvp,
           glu_backward_jvp]
  own: [gelu.out, gelu_backward.grad_input, log_sigmoid_forward, log_sigmoid_forward.output,
        log_sigmoid_backward, log_sigmoid_backward.grad_input]
  gate: [floating]
- own: [glu.out]  # PyTorch's iterator borrows two halves that are gone by the time a stub runs
  gate: [floating, unstructured]
