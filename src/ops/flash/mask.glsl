// What the mask adds to scores.

#if BOOLEAN_MASK
float bias_of(int allowed) { return allowed != 0 ? 0 : T_LOWEST; }
#else
#define bias_of(bias) (bias)
#endif
