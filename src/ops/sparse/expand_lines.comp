// Finds the line of each entry from where the lines start. A thread takes a stretch of entries, and
// searches only when the next line does not hold the next entry. Some also check a few starts.

#include "engines/sort/bisect.glsl"
#include "glsl/fault.glsl"

void check_start(Index matrix, Index line) {
  int64_t start = load_starts(matrix, line), entries = lines_size(1);
  bool follows = line == 0 ? start == 0 : start >= load_starts(matrix, line - 1);
  if (!follows || (line == starts_size(1) - 1 && start != entries)) report_fault(start, entries);
}

void main() {
  Index matrix = thread_index(), own = peel(matrix, args.threads[0]);
  if (matrix >= starts_size(0)) return;
  for (Index line = own; line < starts_size(1); line += args.threads[0].value) {
    check_start(matrix, line);
  }
  Index last_line = starts_size(1) - 2, line = 0;
  Index first = own * args.stretch, end = min(first + args.stretch, lines_size(1));
  for (Index entry = first; entry < end; ++entry) {
    if (line < last_line && load_starts(matrix, line + 1) <= entry) ++line;
    if (load_starts(matrix, line + 1) <= entry) {
      BISECT(found, last_line, load_starts(matrix, middle + 1) <= entry)
      line = found;
    }
    store_lines(matrix, entry, int64_t(matrix) * (last_line + 1) + line);
  }
}
