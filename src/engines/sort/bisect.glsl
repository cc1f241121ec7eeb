// Sets `found` to the first position below `count` at which `before` is false, or else to `count`.
// `before` is an expression in `middle`.
#define BISECT(found, count, before)                   \
  Index found = 0;                                     \
  for (Index beyond = count; found < beyond;) {        \
    Index middle = found + ((beyond - found) >> 1);    \
    if (before) {                                      \
      found = middle + 1;                              \
    } else {                                           \
      beyond = middle;                                 \
    }                                                  \
  }
