// For each extreme of a sparse product, finds the first entry that gave it. `dense` is the factor.

#include "glsl/math.glsl"

void main() {
  Index entry = thread_index(), column = peel(entry, args.width[0]);
  if (entry >= rows_size(0)) return;
  int64_t row = load_rows(entry), pick = load_picks(entry);
  if (uint64_t(pick) >= uint64_t(dense_size(0))) return;  // The product has reported it.
  T term = narrow(load_weights(entry) * load_dense(pick, column));
  if (term == load_extremes(row, column) || math_isnan(term)) {
    atomicMin(ELEMENT(One_i32, args.winners, offset_winners(row, column), 4), int(entry));
  }
}
