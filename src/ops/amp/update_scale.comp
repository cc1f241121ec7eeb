#include "glsl/math.glsl"

void main() {
  if (thread_index() > 0) return;
  T scale = load_scale_at(0);
  int streak = load_streak_at(0) + 1;
  if (load_found_inf_at(0) != 0) {
    scale *= args.backoff;
    streak = 0;
  } else if (streak == args.interval) {
    if (math_isfinite(scale * args.growth)) scale *= args.growth;
    streak = 0;
  }
  store_scale_at(0, scale);
  store_streak_at(0, streak);
}
