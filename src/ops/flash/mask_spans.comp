// For each strip of SPAN_ROWS rows of a mask, the columns between which it lets anything through,
// and a run of columns where it changes nothing. Attention skips the tiles outside the first, and
// does not read the mask inside the second.

#include "glsl/math.glsl"
#include "ops/flash/mask.glsl"

shared int first, end, clear_first, clear_end, clear_count;

void main() {
  Index strips = (mask_size(2) + SPAN_ROWS - 1) / SPAN_ROWS;
  Index flat_head = workgroup_index() / strips;
  if (flat_head >= mask_size(0) * mask_size(1)) return;
  Index first_row = workgroup_index() % strips * SPAN_ROWS;
  int columns = int(mask_size(3));
  if (gl_LocalInvocationID.x == 0) {
    first = clear_first = columns;
    end = clear_end = clear_count = 0;
  }
  barrier();

  ivec2 visible = ivec2(columns, 0), clear = visible;
  int count = 0;
  for (int column = int(gl_LocalInvocationID.x); column < columns; column += WORKGROUP_SIZE) {
    Index start = offset_mask(flat_head / mask_size(1), flat_head % mask_size(1), 0, column);
    int hidden = 0, unchanged = 0;
    [[unroll]] for (int i = 0; i < SPAN_ROWS; ++i) {
      Index row = min(first_row + i, mask_size(2) - 1);
      float bias = bias_of(load_mask_at(start + row * mask_stride(2)));
      hidden += int(bias == T_LOWEST);
      unchanged += int(bias == 0);
    }
    if (hidden < SPAN_ROWS) visible = ivec2(min(visible.x, column), column + 1);
    if (unchanged == SPAN_ROWS) {
      clear = ivec2(min(clear.x, column), column + 1);
      ++count;
    }
  }
  atomicMin(first, visible.x);
  atomicMax(end, visible.y);
  atomicMin(clear_first, clear.x);
  atomicMax(clear_end, clear.y);
  atomicAdd(clear_count, count);
  barrier();
  if (gl_LocalInvocationID.x == 0) {
    bool is_run = clear_end - clear_first == clear_count;
    store4_spans_at(workgroup_index() * 4, ivec4(first, end, clear_first, is_run ? clear_end : 0));
  }
}
