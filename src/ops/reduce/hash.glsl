#include "glsl/soft_float64.glsl"

// In integers, since doubles are slow on most GPUs.
uint64_t double_bits_of(T float_bits) { return soft_from_float(intBitsToFloat(int(float_bits))); }
