// Looks each value up in its row of a sorted matrix.

#include "glsl/element.glsl"
#include "engines/sort/bisect.glsl"

T entry(Index row, Index position) {
#ifdef HAS_sorter
  position = Index(load_sorter(row, position));  // the host has checked its range
#endif
  return load_sequence(row, position);
}

bool precedes(T entry, T value) { return PRECEDES; }

void main() {
  Index at[2];
  if (!find_element(at)) return;
  T value = load_values(at[0], at[1]);
  BISECT(found, sequence_size(1), precedes(entry(at[0], middle), value))
#ifdef HAS_invert
  bool present = found < sequence_size(1) && entry(at[0], found) == value;
  store_result(at[0], at[1], int(present) ^ args.invert);
#else
  store_result(at[0], at[1], found);
#endif
}
