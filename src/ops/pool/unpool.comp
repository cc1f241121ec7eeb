// Threads on the pooled values first claim their places; then each place fetches its claimant.
// The last claimant wins, as on the CPU.

#include "glsl/element.glsl"

#ifdef HAS_indices
#include "glsl/fault.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  int64_t place = load_indices(at[0], at[1], at[2]);
  if (place < 0 || place >= claims_size(2)) {
    report_fault(place, claims_size(2));
    return;
  }
  atomicMax(ELEMENT(One_u32, args.claims, offset_claims(at[0], at[1], place), 4), uint(at[2]) + 1);
}
#else
void main() {
  Index at[3];
  if (!find_element(at)) return;
  uint claim = uint(load_claims(at[0], at[1], at[2]));
  store_result(at[0], at[1], at[2], claim == 0 ? T(0) : load_source(at[0], at[1], claim - 1));
}
#endif
