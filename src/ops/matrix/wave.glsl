// For kernels started by run_in_waves().

// This workgroup's index among those of all waves; false if it has no work.
bool find_group(out Index group) {
  group = args.wave[0] + group_index();
  return group < args.wave[1];
}
