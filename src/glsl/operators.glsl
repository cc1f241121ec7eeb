// One function for each pointwise operator, named op_ and PyTorch's name. It takes the operator's
// tensors and then its scalars, all as T, and sets any further results through `out` parameters.
// The special functions and the losses have files of their own, which few kernels need.

#ifndef OPERATORS_GLSL
#define OPERATORS_GLSL

#include "glsl/math.glsl"
#ifdef MAY_FAULT
#include "glsl/fault.glsl"
#endif
#if !T_IS_INTEGER
#include "glsl/complex_math.glsl"
#include "glsl/exact.glsl"
#endif

#include "glsl/operators/arithmetic.glsl"
#include "glsl/operators/comparisons.glsl"
#if T_IS_INTEGER
#include "glsl/operators/integers.glsl"
#else
#include "glsl/operators/analysis.glsl"
#include "glsl/operators/activations.glsl"
#endif

#endif
