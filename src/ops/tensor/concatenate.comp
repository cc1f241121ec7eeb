// Copies dense parts into their places in each line of the target. A workgroup moves a stretch of
// one part, in words of WORD_BYTES.

#if WORD_BYTES == 16
#define Words Four_u32
#elif WORD_BYTES == 8
#define Words One_u64
#elif WORD_BYTES == 4
#define Words One_u32
#elif WORD_BYTES == 2
#define Words One_u16
#else
#define Words One_u8
#endif

void main() {
  int part = 0;
  [[unroll]] for (int step = PARTS / 2; step > 0; step /= 2) {
    if (args.first_workgroups[part + step] <= workgroup_index()) part += step;
  }
  Index run = args.runs[part];
  Index first = (workgroup_index() - args.first_workgroups[part]) * WORDS_PER_WORKGROUP;
  [[unroll]] for (int pass = 0; pass < WORDS_PER_WORKGROUP; pass += WORKGROUP_SIZE) {
    Index i = first + pass + Index(gl_LocalInvocationID.x);
    if (i < args.lines * run) {
      Index place = args.starts[part] + i + i / run * (args.pitch - run);
      ELEMENT(Words, args.target[0], place, WORD_BYTES) =
          ELEMENT(Words, args.sources[part], i, WORD_BYTES);
    }
  }
}
