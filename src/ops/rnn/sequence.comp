// args.steps steps of an LSTM or a GRU.

#include "ops/rnn/sequence.glsl"

T4 load_gates(uint64_t address, Index start) {
  T4 values = T4(0);
  if (address != 0) {
    [[unroll]] for (int gate = 0; gate < GATES; ++gate) {
      values[gate] = load_T(address, start + column(gate));
    }
  }
  return values;
}

// A GRU keeps the input's share of the candidate apart from the hidden state's.
T4 as_input_share(T4 sums) { return IS_LSTM ? sums : T4(sums.xy, 0, sums.z); }

#if MULTIPLIES
// A team of LANES neighbouring threads reads along the rows of weights of SPREAD units.
#define TEAMS (WORKGROUP_SIZE / LANES)
#define SPREAD (UNITS / TEAMS)

shared T4 partials[ROWS * UNITS * LANES];
T4 sums[ROWS][SPREAD];

void accumulate(uint64_t weight, uint64_t source, Index stride, Index depth) {
  for (Index k = 4 * (thread % LANES); k < depth; k += 4 * LANES) {
    T4 values[ROWS];
#if RESIDENT
    values[0] = load_handed(k, depth);
#else
    [[unroll]] for (int r = 0; r < ROWS; ++r) {
      values[r] = load_row(source, args.batch, stride, r, k, depth);
    }
#endif
    [[unroll]] for (int s = 0; s < SPREAD; ++s) {
      Index team_unit = min(first_unit + s * TEAMS + thread / LANES, args.hidden - 1);
      [[unroll]] for (int gate = 0; gate < GATES; ++gate) {
        T4 w = load_vector(weight, (gate * args.hidden + team_unit) * depth + k, depth - k);
        [[unroll]] for (int r = 0; r < ROWS; ++r) {
          T4 v = values[r];
          sums[r][s][gate] =
              fma(w.w, v.w, fma(w.z, v.z, fma(w.y, v.y, fma(w.x, v.x, sums[r][s][gate]))));
        }
      }
    }
  }
}

#define FOR_EACH_SUM \
  [[unroll]] for (int r = 0; r < ROWS; ++r) [[unroll]] for (int s = 0; s < SPREAD; ++s)

// The products for this thread's cell. The whole workgroup must call this.
T4 products() {
  FOR_EACH_SUM sums[r][s] = T4(0);
#ifdef HAS_source
  accumulate(OWN(input_weight), args.source, args.source_stride, args.features);
  FOR_EACH_SUM sums[r][s] = as_input_share(sums[r][s]);
#endif
  accumulate(OWN(weight), OWN(old_hidden), args.hidden, args.hidden);
  FOR_EACH_SUM partials[(r * SPREAD + s) * WORKGROUP_SIZE + thread] = sums[r][s];
  barrier();
  T4 total = T4(0);
  if (owns_cell) {
    // Neighbours start at different lanes, and so in different banks.
    [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
      total += partials[thread * LANES + (thread + lane) % LANES];
    }
  }
  return total;
}
#else
T4 products() { return owns_cell ? load_gates(OWN(product), row * GATES * args.hidden) : T4(0); }
#endif

void main() {
  if (!find_tile()) return;
  T hidden = 0, memory = 0;
  T4 bias = T4(0);
  if (owns_cell) {
    hidden = load_T(OWN(old_hidden), row * args.hidden + unit);
    if (IS_LSTM) memory = load_T(OWN(old_memory), row * args.hidden + unit);
    bias = as_input_share(load_gates(OWN(input_bias), 0)) + load_gates(OWN(hidden_bias), 0);
  }

  for (Index step = 0; step < (RESIDENT == 1 ? args.steps : 1); ++step) {
#if RESIDENT
    if (owns_cell) handed[thread] = hidden;
    barrier();
#endif
    bool has_step = has_line(time_of(step));
    Index line = first_line(time_of(step)) + row;
    Index start = line * args.saved_stride;
    T4 projected = T4(0);
#ifndef HAS_source
    if (has_step) projected = load_gates(OWN(saved), start);
#endif
    T4 total = products();
    if (has_step) {
      total += as_input_share(projected) + bias;
      T4 gates = IS_LSTM ? lstm_gates(total) : gru_gates(total);
      if (args.saves != 0) {
        [[unroll]] for (int gate = 0; gate < 4; ++gate) {
          store_T(OWN(saved), start + column(gate), gates[gate]);
        }
        store_T(OWN(saved), start + column(OLD_HIDDEN), hidden);
        if (IS_LSTM) store_T(OWN(saved), start + column(OLD_MEMORY), memory);
      }
      if (IS_LSTM) memory = lstm_memory(gates, memory);
      hidden = IS_LSTM ? lstm_hidden(gates, memory) : gru_hidden(gates, hidden);
      store_T(OWN(result), line * args.result_stride + unit, hidden);
    }
  }

  if (owns_cell) {
    store_T(OWN(new_hidden), row * args.hidden + unit, hidden);
    if (IS_LSTM) store_T(OWN(new_memory), row * args.hidden + unit, memory);
  }
}
