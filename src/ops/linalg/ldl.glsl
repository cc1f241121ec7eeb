// Shared by the kernels of LDL^T, which is LDL^H if HERMITIAN.

#include "ops/linalg/arithmetic.glsl"

// The element across the diagonal.
T mirrored(T x) { return HERMITIAN == 1 ? math_conj(x) : x; }

// The x of x * own + y * beside = first, x * mirrored(beside) + y * other = second. Pivoting makes
// `beside` the largest, so dividing by it first keeps the determinant in range.
T solve_pair(T own, T beside, T other, T first, T second) {
  T ratio = math_div(other, beside);
  T determinant = math_mul(ratio, math_div(own, mirrored(beside))) - as_T(1);
  return math_div(math_div(math_mul(ratio, first) - second, determinant), mirrored(beside));
}

// A step's record: its first column, how many it takes, and the row that is swapped with the last.
#define FIRST 0
#define COUNT 1
#define SWAPPED 2
