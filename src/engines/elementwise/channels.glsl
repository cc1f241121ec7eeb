// For kernels started by run_over_channels(). A thread takes CHANNELS neighbouring channels.

#include "glsl/element.glsl"

#ifndef CHANNELS
#define CHANNELS 1
#define ADJACENT_CHANNELS 0
#endif

#define FOR_CHANNELS(c) [[unroll]] for (int c = 0; c < CHANNELS; ++c)

// The coordinates of this thread's first channel; false if it has none.
bool find_channels(out Index at[ELEMENT_RANK]) {
  bool exists = find_element(at);
  at[1] *= CHANNELS;
  return exists;
}

// These move the array `values` from and to the channels of x that start at `offset`.
#if ADJACENT_CHANNELS
#define LOAD_CHANNELS(Vector, values, x, offset) \
  {                                              \
    Vector loaded = load4_##x##_at(offset);      \
    FOR_CHANNELS(c) values[c] = loaded[c];       \
  }
#define STORE_CHANNELS(Vector, values, x, offset) \
  store4_##x##_at(offset, Vector(values[0], values[1], values[2], values[3]));
#else
#define LOAD_CHANNELS(Vector, values, x, offset) \
  FOR_CHANNELS(c) values[c] = load_##x##_at(offset + c * x##_stride(1));
#define STORE_CHANNELS(Vector, values, x, offset) \
  FOR_CHANNELS(c) store_##x##_at(offset + c * x##_stride(1), values[c]);
#endif
