// Lets a forward pass give each window to a team of threads; see PoolWindow::run_forward().
//   find_window(at)            this thread's result; false if it has nothing to do
//   FOR_SHARE(d, h, w, box)    its part of the window
//   leads()                    whether it stores the result

#ifdef HAS_team_shift

#include "engines/reduce/team.glsl"

bool window_exists;

// Surplus teams repeat the first window, since all threads must reach the barriers.
bool find_window(out Index at[5]) {
  window_exists = find_element(team_row(workgroup_index()), at);
  if (!window_exists) at[0] = 0;
  return true;
}

bool leads() { return window_exists && team_lane() == 0; }

Index span_length(Span span) { return max(span.end - span.first + span.step - 1, 0) / span.step; }

Index box_volume(Span box[3]) {
  return span_length(box[0]) * span_length(box[1]) * span_length(box[2]);
}

// The coordinates of the window's nth input; false past its end.
bool find_input(Span box[3], Index n, out Index d, out Index h, out Index w) {
  if (n >= box_volume(box)) return false;
  Index width = span_length(box[2]), height = span_length(box[1]);
  Index line = n / width, plane = AXES == 3 ? line / height : 0;
  d = box[0].first + plane * box[0].step;
  h = box[1].first + (line - plane * height) * box[1].step;
  w = box[2].first + (n - line * width) * box[2].step;
  return true;
}

#define FOR_SHARE(d, h, w, box) \
  for (Index n = team_lane(), d, h, w; find_input(box, n, d, h, w); n += team_size())

#else

#define find_window find_channels
#define FOR_SHARE FOR_BOX
bool leads() { return true; }

#endif
