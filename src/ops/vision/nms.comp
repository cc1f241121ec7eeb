// One round of non-maximum suppression; see nms.cpp. The boxes are sorted by falling score.

#include "glsl/exact.glsl"

#define BOX(i) T4(load_boxes(i, 0), load_boxes(i, 1), load_boxes(i, 2), load_boxes(i, 3))

T area(T4 box) { return (box.z - box.x) * (box.w - box.y); }

bool suppresses(T4 better, T4 box) {
  T width = max(T(0), min(better.z, box.z) - max(better.x, box.x));
  T height = max(T(0), min(better.w, box.w) - max(better.y, box.y));
  T common_area = width * height;
  return rounded_div(common_area, area(better) + area(box) - common_area) > args.threshold;
}

#if WITHIN_ROUND
shared bool alive[WORKGROUP_SIZE];

void main() {
  int lane = int(gl_LocalInvocationID.x);
  int count = int(min(boxes_size(0) - args.first, WORKGROUP_SIZE));
  bool kept = lane < count && load_kept_at(args.first + lane) != 0;
  T4 box = BOX(args.first + min(lane, count - 1));
  alive[lane] = kept;
  for (int better = 0; better < count; ++better) {
    barrier();
    if (kept && lane > better && alive[better] && suppresses(BOX(args.first + better), box)) {
      alive[lane] = kept = false;
    }
  }
  if (lane < count) store_kept_at(args.first + lane, kept);
}
#else
void main() {
  Index later = args.first + WORKGROUP_SIZE + thread_index();
  if (later >= boxes_size(0) || load_kept_at(later) == 0) return;
  T4 box = BOX(later);
  for (Index better = args.first; better < args.first + WORKGROUP_SIZE; ++better) {
    if (load_kept_at(better) != 0 && suppresses(BOX(better), box)) {
      store_kept_at(later, false);
      return;
    }
  }
}
#endif
