T arange(Index index, T start, T step) { return start + step * Real(index); }

// Each half counts from its own end, so that both ends are exact. The test of the step keeps the
// product from being fused into the sum, which would miss the whole numbers on the way.
T steps(Index count, T step) { return step == T(0) ? step : step * Real(count); }
T linspace(Index index, T start, T end, T step) {
  if (index == 0) return start;
  if (index < args.count / 2) return start + steps(index, step);
  return end - steps(args.count - 1 - index, step);
}
