// Marks the blocks that a row of a block mask lists, with their kind.

#include "glsl/element.glsl"
#include "glsl/fault.glsl"

void main() {
  Index at[4];
  if (!find_element(at) || at[3] >= load_counts(at[0], at[1], at[2])) return;
  int64_t column = load_columns(at[0], at[1], at[2], at[3]);
  if (column < 0 || column >= blocks_size(3)) {
    report_fault(column, blocks_size(3));
  } else {
    store_blocks(at[0], at[1], at[2], column, args.kind);
  }
}
