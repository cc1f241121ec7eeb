// Takes the gradient of the state back through args.steps steps, and leaves those of their gates.
// What a step's gates pass to the hidden state is added in the round after it: by the same launch
// if that is resident, and otherwise by the next, which finds them in `later`.

#include "ops/rnn/sequence.glsl"

#if MULTIPLIES
// A thread sums for four neighbouring units, over its lane's share of the rows of weights.
#define QUADS (UNITS / 4)
#define LANES (WORKGROUP_SIZE / QUADS)
#define UNROLL ((UNITS + 31) / 32)

shared T4 partials[ROWS * WORKGROUP_SIZE];
T4 sums[ROWS];

Index later_rows() { return Index(OWN(later_rows)); }

void accumulate(Index k, Index depth) {
  Index quad = min(first_unit + 4 * (thread % QUADS), (args.hidden - 1) & ~3);
  T4 w[4];
  [[unroll]] for (int e = 0; e < 4; ++e) {
    Index count = k + e < depth ? args.hidden - quad : 0;
    w[e] = load_vector(OWN(weight), (k + e) * args.hidden + quad, count);
  }
  [[unroll]] for (int r = 0; r < ROWS; ++r) {
#if RESIDENT
    T4 values = load_handed(k, depth);
#else
    T4 values = load_row(OWN(later), later_rows(), args.grad_gates_stride, r, k, depth);
#endif
    [[unroll]] for (int e = 0; e < 4; ++e) sums[r] = fma(w[e], T4(values[e]), sums[r]);
  }
}

// The product for this thread's cell. The whole workgroup must call this.
T product() {
  const int STRIDE = 4 * LANES;
  Index depth = GATES * args.hidden;
  Index k = 4 * (thread / QUADS);
  [[unroll]] for (int r = 0; r < ROWS; ++r) sums[r] = T4(0);
#if UNROLL > 1
  // Few workgroups run, so only unrolling hides the latency of the loads.
  for (; k + (UNROLL - 1) * STRIDE < depth; k += UNROLL * STRIDE) {
    [[unroll]] for (int i = 0; i < UNROLL; ++i) accumulate(k + i * STRIDE, depth);
  }
#endif
  for (; k < depth; k += STRIDE) accumulate(k, depth);
  [[unroll]] for (int r = 0; r < ROWS; ++r) partials[r * WORKGROUP_SIZE + thread] = sums[r];
  barrier();
  T total = 0;
  if (owns_cell) {
    int first = thread / UNITS * WORKGROUP_SIZE + thread % UNITS / 4;
    for (int lane = 0; lane < LANES; ++lane) total += partials[first + lane * QUADS][thread % 4];
  }
  return total;
}
#endif

void main() {
  if (!find_tile()) return;
  T grad_hidden = 0, grad_memory = 0;
  if (owns_cell) {
    grad_hidden = load_or_zero(OWN(new_hidden), row * args.hidden + unit);
    if (IS_LSTM) grad_memory = load_or_zero(OWN(new_memory), row * args.hidden + unit);
  }

  bool had_step = false;
  for (Index done = 0; done <= (RESIDENT == 1 ? args.steps : 0); ++done) {
    bool has_step = false;
    Index line = 0;
    if (done < args.steps) {
      Index time = time_of(args.steps - 1 - done);
      has_step = has_line(time);
      line = first_line(time) + row;
    }
    // These loads come before the product, which hides their latency.
    T4 gates = T4(0);
    T old_state = 0, grad_result = 0;
    if (has_step) {
      Index start = line * args.saved_stride;
      [[unroll]] for (int gate = 0; gate < 4; ++gate) {
        gates[gate] = load_T(OWN(saved), start + column(gate));
      }
      old_state = load_T(OWN(saved), start + column(IS_LSTM ? OLD_MEMORY : OLD_HIDDEN));
      grad_result = load_or_zero(OWN(result), line * args.result_stride + unit);
    }
#if RESIDENT
    barrier();
    T passed = done > 0 ? product() : T(0);
    if (had_step) grad_hidden += passed;
    had_step = has_step;
#elif MULTIPLIES
    T passed = args.later[0] != 0 ? product() : T(0);
    if (row < later_rows()) grad_hidden += passed;
#endif
    if (has_step) {
      grad_hidden += grad_result;
#if IS_LSTM
      T memory = lstm_memory(gates, old_state);
      T4 grads = lstm_gradients(gates, old_state, memory, grad_hidden, grad_memory);
      grad_hidden = 0;
#else
      T4 grads = gru_gradients(gates, old_state, grad_hidden);
#endif
      // A GRU's gradients on the side of the input differ, and follow the others.
      Index start = line * args.grad_gates_stride;
      [[unroll]] for (int gate = 0; gate < GATES; ++gate) {
        store_T(OWN(grad_gates), start + column(gate), grads[gate]);
#if !IS_LSTM
        store_T(OWN(grad_gates), start + column(GATES + gate), grads.xyw[gate]);
#endif
#if RESIDENT
        handed[int(column(gate))] = grads[gate];
#endif
      }
    }
  }

  if (owns_cell) {
    store_T(OWN(old_hidden), row * args.hidden + unit, grad_hidden);
    if (IS_LSTM) store_T(OWN(old_memory), row * args.hidden + unit, grad_memory);
  }
}
