// Links each state of a sample to the next that has the same class, or to the end of the states.
// The link of a class's first state is stored complemented.

#include "glsl/element.glsl"
#include "ops/loss/ctc.glsl"

void main() {
  Index at[2];
  if (!find_element(at)) return;
  select_item(at[0]);
  if (at[1] >= states) return;
  Index label = class_of(at[1]), before = at[1] - 1, next = at[1] + 1;
  while (before >= 0 && class_of(before) != label) --before;
  while (next < states && class_of(next) != label) ++next;
  store_links(item, at[1], before < 0 ? ~next : next);
}
