// For launches that a Rank is bound to. A median's keys ascend.

bool counts_nans() { return FLOATING == 1 && args.rank < 0; }
bool is_nan(T key) { return FLOATING == 1 && key == args.all_bits; }

Index wanted_rank(Index nans) {
  if (args.rank >= 0) return args.rank;
  Index numbers = args.extent - nans;
  return nans > 0 && args.skips_nan == 0 ? numbers : max(numbers - 1, Index(0)) / 2;
}
