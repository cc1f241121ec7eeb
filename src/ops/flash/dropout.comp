// The factors that dropout gave the weights, for second derivatives.

#include "glsl/element.glsl"
#define DRAWN_QUERIES args.queries
#include "ops/flash/dropout.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  uvec4 words = draw_block(at[0] * args.heads + at[1], at[2], at[3]);
  store_factors(at[0], at[1], at[2], at[3],
                kept_of(vec4(args.kept_scale), words, ivec4(at[2] & 1))[int(at[3] & 3)]);
}
