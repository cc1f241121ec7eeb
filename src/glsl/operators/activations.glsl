// Activations and their derivatives. `result` is what the forward function gave.

#define op_sigmoid math_sigmoid
T op_silu(T x) { return math_mul(x, math_sigmoid(x)); }
T op_sigmoid_backward(T grad, T result) {
  return math_mul(grad, math_conj(math_mul(as_T(1) - result, result)));
}
T op_tanh_backward(T grad, T result) {
  return math_mul(grad, math_conj(as_T(1) - op_square(result)));
}

#if T_IS_FLOATING

T op_relu(T x) { return op_clamp_min(x, 0); }
T op_hardtanh_backward(T grad, T x, T low, T high) { return x <= low || x >= high ? T(0) : grad; }
T op_leaky_relu_backward(T x, T grad, T slope) { return x > 0 ? grad : grad * slope; }
T op_leaky_relu(T x, T slope) { return op_leaky_relu_backward(x, x, slope); }
T op_prelu_backward(T x, T slope, T grad, out T grad_slope) {
  grad_slope = x > 0 ? T(0) : x * grad;
  return op_leaky_relu_backward(x, grad, slope);
}

T op_elu(T x, T alpha, T scale, T input_scale) {
  return scale * (x < 0 ? alpha * math_expm1(x * input_scale) : x);
}
// `saturation` is alpha times scale.
T op_elu_backward(T grad, T x, T saturation, T scale, T input_scale) {
  return grad * (x <= 0 ? input_scale * saturation * math_exp(x * input_scale) : scale);
}
T op_elu_backward_from_result(T grad, T result, T saturation, T scale, T input_scale) {
  return grad * (result <= 0 ? input_scale * (result + saturation) : scale);
}

// `bell` is e^(-x^2 / 2).
#if T_BITS == 64
T normal_cdf(T x, out T bell) {
  bell = math_exp(-0.5 * x * x);
  return 0.5 * (1 + math_erf(x * T_SQRT_HALF));
}
#else
// The tail is the bell times a minimax polynomial in t, to within 1.2e-8.
T normal_cdf(T x, out T bell) {
  T size = min(abs(x), 20), t = 1 / fma(size, 0.28125, 1);
  bell = exp2(size * size * (-0.5 / T_LN2));
  T tail = bell * t * (0.116257957 + t * (0.0734973332 + t * (0.253388311 +
                  t * (-0.214103956 + t * (0.374305168 - t * 0.103344824)))));
  // By way of the error function, so that the far tail rounds to zero as on the CPU.
  return 0.5 * (1 + math_copysign(1 - 2 * tail, x));
}
#endif
T op_gelu(T x) {
  T bell;
  return x * normal_cdf(x, bell);
}
T op_gelu_backward(T grad, T x) {
  T bell, cdf = normal_cdf(x, bell);
  return grad * (cdf + x * bell * (T_INVERSE_SQRT_PI * T_SQRT_HALF));
}

#define GELU_SCALE (2 * T_INVERSE_SQRT_PI * T_SQRT_HALF)
#define GELU_CUBIC BY_WIDTH(0.044715, 0.044715lf)
T gelu_tanh_term(T x) { return math_tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x)); }
T op_gelu_tanh(T x) { return 0.5 * x * (1 + gelu_tanh_term(x)); }
T op_gelu_tanh_backward(T grad, T x) {
  T t = gelu_tanh_term(x);
  return grad * (0.5 * (1 + t) + 0.5 * x * (1 - t * t) * GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x));
}

T op_silu_backward(T grad, T x) {
  T s = math_sigmoid(x);
  return grad * (s * (1 + x * (1 - s)));
}

T softplus(T x) { return math_log1p(math_exp(x)); }
T op_softplus(T x, T beta, T limit) { return x * beta > limit ? x : softplus(x * beta) / beta; }
T op_softplus_backward(T grad, T x, T beta, T limit) {
  return x * beta > limit ? grad : grad * math_sigmoid(x * beta);
}
T op_log_sigmoid(T x) { return math_min(x, 0) - softplus(-abs(x)); }
T op_log_sigmoid_backward(T grad, T x) { return grad * math_sigmoid(-x); }

T op_mish(T x) { return x * math_tanh(softplus(x)); }
T op_mish_backward(T grad, T x) {
  T t = math_tanh(softplus(x));
  return grad * (t + x * math_sigmoid(x) * (1 - t * t));
}

T op_hardsigmoid(T x) { return rounded_div(math_min(math_max(x + 3, 0), 6), 6); }
// The CPU takes float32's sixth in every dtype.
T op_hardsigmoid_backward(T grad, T x) { return abs(x) < 3 ? grad * 0.1666666716337204 : T(0); }
T op_hardswish(T x) { return x * op_hardsigmoid(x); }
T op_hardswish_backward(T grad, T x) {
  return x <= -3 ? T(0) : (x < 3 ? grad * (x / 3 + 0.5) : grad);
}

T op_shrink_backward(T grad, T x, T limit) { return abs(x) <= limit ? T(0) : grad; }
T op_hardshrink(T x, T limit) { return op_shrink_backward(x, x, limit); }
T op_softshrink(T x, T limit) { return op_shrink_backward(x - math_copysign(limit, x), x, limit); }

T op_glu(T x, T gate) { return x * math_sigmoid(gate); }
T op_glu_backward(T sigmoid, T x, T grad) { return (1 - sigmoid) * sigmoid * x * grad; }
T op_glu_jvp(T result, T gate, T x_tangent, T gate_tangent) {
  return x_tangent * math_sigmoid(gate) + result * gate_tangent * math_sigmoid(-gate);
}

// A negative margin is none.
T op_logit(T x, T margin) {
  if (margin >= 0) x = x < margin ? margin : (x > 1 - margin ? 1 - margin : x);
  return x == 1 ? T_INFINITY : math_log(real_div(x, 1 - x));
}
T op_logit_backward(T grad, T x, T margin) {
  if (margin < 0 ? x < 0 || x > 1 : x < margin || x > 1 - margin) return margin < 0 ? T_NAN : T(0);
  return grad / (x * (1 - x));
}

T op_dropout_backward(T grad, T kept, T scale) { return grad * kept * scale; }

#endif
