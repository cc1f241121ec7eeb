// For kernels begun by Indexing::start(), which have a thread for each element of the index.

#include "glsl/element.glsl"
#include "glsl/fault.glsl"

Index at[ELEMENT_RANK];

// Declares this thread's offset for an array of strides.
#define DECLARE_OFFSET(offset, strides) \
  Index offset = 0;                     \
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) offset += at[d] * strides[d];

// The same where the indexed axis is one more dimension.
#define DECLARE_PLACE(place, strides, position) \
  DECLARE_OFFSET(place, strides)                \
  place += position * strides[ELEMENT_RANK];

// Along the axis, or -1 if out of range. Checked at full width: a narrowed 2^32 + 1 would pass.
Index position_of(int64_t given) {
  int64_t position = WRAPS == 1 && given < 0 ? given + args.limit : given;
  return position >= 0 && position < args.limit ? Index(position) : Index(-1);
}

// This thread's, which it reports if out of range.
Index checked_position() {
  DECLARE_OFFSET(in_chosen, args.chosen_strides)
  int64_t given = int64_t(load_chosen_at(in_chosen));
  Index position = position_of(given);
  if (position < 0) report_fault(given, args.limit);
  return position;
}
