// Comparisons, and the operators that select by one.

bool op_eq(T x, T y) { return x == y; }
bool op_ne(T x, T y) { return x != y; }
bool op_is_nonzero(T x) { return is_nonzero(x); }
bool op_logical_not(T x) { return !is_nonzero(x); }
bool op_logical_and(T x, T y) { return is_nonzero(x) && is_nonzero(y); }
bool op_logical_or(T x, T y) { return is_nonzero(x) || is_nonzero(y); }
bool op_logical_xor(T x, T y) { return is_nonzero(x) != is_nonzero(y); }
T op_where(T condition, T x, T y) { return is_nonzero(condition) ? x : y; }
T op_masked_fill(T x, T mask, T value) { return op_where(mask, value, x); }

#if !T_IS_COMPLEX

bool op_lt(T x, T y) { return x < y; }
bool op_le(T x, T y) { return x <= y; }
bool op_gt(T x, T y) { return x > y; }
bool op_ge(T x, T y) { return x >= y; }
T op_heaviside(T x, T at_zero) { return x == T(0) ? at_zero : T(x > T(0)); }
T op_threshold(T x, T otherwise, T limit, T value) { return x <= limit ? value : otherwise; }

#define op_maximum exact_max
#define op_minimum exact_min
T op_fmax(T x, T y) { return is_above(x, y) || math_isnan(y) ? x : y; }
T op_fmin(T x, T y) { return is_above(y, x) || math_isnan(y) ? x : y; }
T op_clamp(T x, T low, T high) { return exact_min(exact_max(x, low), high); }

// These take numbers as limits. Of equals the second wins, so -0 keeps its sign beside a 0.
T op_clamp_min(T x, T low) { return exact_max(low, x); }
T op_clamp_max(T x, T high) { return exact_min(high, x); }
T op_hardtanh(T x, T low, T high) { return op_clamp_max(op_clamp_min(x, low), high); }

#endif
