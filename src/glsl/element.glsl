// For kernels started by Launch::run_over().

// This thread's coordinates; false if it has none.
bool find_element(out Index at[ELEMENT_RANK]) {
  Index rest = thread_index();
#if CHANNELS_FASTEST
  at[1] = peel(rest, args.element_shape[1]);
#endif
  [[unroll]] for (int d = ELEMENT_RANK - 1; d > CHANNELS_FASTEST; --d) {
    at[d] = peel(rest, args.element_shape[d]);
  }
  at[0] = rest;
  return rest < args.element_shape[0].value;
}
