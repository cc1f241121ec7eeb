// Checks the ends of groups, and lists them between 0 and the axis's extent. Whatever they were,
// none of the bounds leaves the axis.

#include "glsl/fault.glsl"

void main() {
  Index place = thread_index(), count = ends_size(0);
  if (place > count + 1) return;
  T bound = place == 0 ? 0 : args.extent;
  if (place > 0 && place <= count) {
    bound = load_ends(place - 1);
    T previous = place > 1 ? load_ends(place - 2) : 0;
    if (bound < previous || bound > args.extent) report_fault(bound, args.extent);
  }
  store_bounds_at(place, clamp(bound, T(0), args.extent));
}
