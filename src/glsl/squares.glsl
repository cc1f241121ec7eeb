// Sums of squares for Euclidean norms. Drivers may flush a subnormal square, which the CPU keeps,
// so each is also summed in a form that is lifted just clear of the subnormals.

#include "glsl/math.glsl"

#define Squares BY_WIDTH(vec2, dvec2)
#define LIFT Real(1 << BY_WIDTH(12, 27))

Squares squares_of(T x) { return Squares(squared_abs(x), squared_abs(x * LIFT)); }
Real root_of(Squares sum) { return sum.x < 1 ? math_sqrt(sum.y) / LIFT : math_sqrt(sum.x); }
