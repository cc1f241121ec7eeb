// For kernels started by Launch::run_over().

// The coordinates of the element with this number; false if there is none.
bool find_element(Index rest, out Index at[ELEMENT_RANK]) {
#if CHANNELS_FASTEST
  at[1] = peel(rest, args.element_shape[1]);
#endif
  [[unroll]] for (int d = ELEMENT_RANK - 1; d > CHANNELS_FASTEST; --d) {
    at[d] = peel(rest, args.element_shape[d]);
  }
  at[0] = rest;
  return rest < args.element_shape[0].value;
}

// Those of this thread's element.
bool find_element(out Index at[ELEMENT_RANK]) { return find_element(thread_index(), at); }
