// The log probability of all paths from the start to each state at each step or, with REVERSED,
// from there to the end. A workgroup follows WORKGROUP_SIZE states of one sample through time;
// earlier launches have done the states before them.

#include "ops/loss/ctc.glsl"

shared T latest[WORKGROUP_SIZE];

Index along(Index position, Index count) { return REVERSED == 1 ? count - 1 - position : position; }

// The value one step ago of the state that lies `back` before this thread's.
T earlier(Index step, Index state, int back) {
  int lane = int(gl_LocalInvocationID.x);
  if (state < back) return T_LOWEST;
  if (lane >= back) return latest[lane - back];
  return load_paths(item, along(step - 1, steps), along(state - back, states));
}

void main() {
  if (workgroup_index() >= log_probs_size(1)) return;
  select_item(workgroup_index());
  Index state = args.first_state + Index(gl_LocalInvocationID.x);
  bool exists = state < states;
  Index label = exists ? class_of(along(state, states)) : 0;
  bool skips = exists && state >= 2 && label != class_of(along(state - 2, states));

  T value = T_LOWEST;
  for (Index step = 0; step < steps; ++step) {
    if (exists) {
      if (step > 0) {
        value = log_sum(value, earlier(step, state, 1), skips ? earlier(step, state, 2) : T_LOWEST);
      } else if (state < 2) {
        value = 0;
      }
      if (step > 0 || state < 2) value += load_log_probs(along(step, steps), item, label);
      store_paths(item, along(step, steps), along(state, states), value);
    }
    barrier();
    latest[gl_LocalInvocationID.x] = value;
    barrier();
  }

#ifdef HAS_losses
  if (state != states - 1) return;
  if (steps == 0) {
    store_losses_at(item, state == 0 ? T(0) : T_INFINITY);
  } else {
    store_losses_at(item, -log_sum(value, earlier(steps, state, 1), T_LOWEST));
  }
#endif
}
