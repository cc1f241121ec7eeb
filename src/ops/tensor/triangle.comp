#include "glsl/element.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index above = at[2] - at[1];
  bool kept = UPPER == 1 ? above >= args.diagonal : above <= args.diagonal;
  store_target(at[0], at[1], at[2], kept ? load_source(at[0], at[1], at[2]) : T(0));
}
