// The log probability of all paths from the start to each state at each step or, with REVERSED,
// from there to the end. A workgroup follows WORKGROUP_SIZE states of one sample through time;
// earlier launches have done the states before them.

#include "ops/loss/ctc.glsl"

// For even and odd steps, so that one barrier a step is enough. The first two states of each are
// the last of the launch before.
shared T latest[2][WORKGROUP_SIZE + 2];

Index along(Index position, Index count) { return REVERSED == 1 ? count - 1 - position : position; }

// What a step reads from memory: this state's log probability, and for the first two threads, the
// value of a state of the launch before.
struct Fetched {
  T log_prob, earlier;
};

Fetched fetch(Index step, Index state, Index label) {
  if (step >= steps || state >= states + 2) return Fetched(T(0), T_LOWEST);
  bool borders = gl_LocalInvocationID.x < 2 && state >= 2;
  return Fetched(load_log_probs(along(step, steps), item, label),
                 borders ? load_paths(item, along(step, steps), along(state - 2, states)) : T_LOWEST);
}

void main() {
  if (workgroup_index() >= log_probs_size(1)) return;
  select_item(workgroup_index());
  int lane = int(gl_LocalInvocationID.x);
  Index state = args.first_state + lane;
  bool exists = state < states;
  Index label = exists ? class_of(along(state, states)) : 0;
  bool skips = exists && state >= 2 && label != class_of(along(state - 2, states));

  T value = T_LOWEST, one_back = T_LOWEST, two_back = T_LOWEST;
  Fetched next = fetch(0, state, label);
  for (Index step = 0; step < steps; ++step) {
    Fetched now = next;
    next = fetch(step + 1, state, label);  // a step ahead, so that the load is not waited for
    if (exists) {
      if (step > 0) {
        value = log_sum(value, one_back, two_back) + now.log_prob;
      } else if (state < 2) {
        value = now.log_prob;
      }
      store_paths(item, along(step, steps), along(state, states), value);
    }
    int parity = int(step & 1);
    latest[parity][lane + 2] = value;
    if (lane < 2) latest[parity][lane] = now.earlier;
    barrier();
    one_back = latest[parity][lane + 1];
    two_back = skips ? latest[parity][lane] : T_LOWEST;
  }

#ifdef HAS_losses
  if (state != states - 1) return;
  if (steps == 0) {
    store_losses_at(item, state == 0 ? T(0) : T_INFINITY);
  } else {
    store_losses_at(item, -log_sum(value, one_back, T_LOWEST));
  }
#endif
}
