// Powers, logarithms, and circular and hyperbolic functions.

#define op_rsqrt math_rsqrt
#define op_exp math_exp
#define op_exp2 math_exp2
#define op_expm1 math_expm1
#define op_log math_log
#define op_log1p math_log1p
#define op_log2 math_log2
#define op_logaddexp math_logaddexp
#define op_sin math_sin
#define op_cos math_cos
#define op_tan math_tan
#define op_asin math_asin
#define op_acos math_acos
#define op_atan math_atan
#define op_sinh math_sinh
#define op_cosh math_cosh
#define op_tanh math_tanh
#define op_asinh math_asinh
#define op_acosh math_acosh
#define op_atanh math_atanh
T op_log10(T x) { return math_log(x) / math_log(10); }
T op_sinc(T x) { return x == T(0) ? as_T(1) : math_div(math_sin(T_PI * x), T_PI * x); }

#if T_IS_FLOATING

#define op_atan2 math_atan2
#define op_hypot math_hypot
#define op_erf math_erf

T op_logaddexp2(T x, T y) {
  if (x == y && isinf(x)) return x;
  return math_max(x, y) + math_log1p(math_exp2(-abs(x - y))) / T_LN2;
}

// x times a logarithm of y, which is 0 for x = 0 even if the logarithm is infinite.
T times_log(T x, T y, T logarithm) { return x == 0 && !isnan(y) ? T(0) : x * logarithm; }
T op_xlogy(T x, T y) { return times_log(x, y, math_log(y)); }
T op_xlog1py(T x, T y) { return times_log(x, y, math_log1p(y)); }
T op_entr(T x) { return x < 0 ? -T_INFINITY : times_log(x, x, -math_log(x)); }

#endif
