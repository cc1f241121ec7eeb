// The operators on whole numbers, in both widths beside the kernel's T. No file may follow this
// one, since T_BITS stays changed.

#undef T
#undef T_BITS
#define T int
#define T_BITS 32
#include "glsl/integer_math.glsl"
#include "glsl/operators/integers.glsl"

#undef T
#undef T_BITS
#undef Magnitude
#define T int64_t
#define T_BITS 64
#include "glsl/integer_math.glsl"
#include "glsl/operators/integers.glsl"

#undef T
#define T Real
