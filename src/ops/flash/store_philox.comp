// Leaves a call's random state on the device.

void main() {
  if (thread_index() > 0) return;
  store_seed_at(0, args.philox_seed);
  store_offset_at(0, args.philox_offset);
}
