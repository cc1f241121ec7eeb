// Applies a macro to each operand that bind_operands() has passed.

#if defined(HAS_h)
#define FOR_INPUTS(F) F(a) F(b) F(c) F(d) F(e) F(f) F(g) F(h)
#elif defined(HAS_g)
#define FOR_INPUTS(F) F(a) F(b) F(c) F(d) F(e) F(f) F(g)
#elif defined(HAS_f)
#define FOR_INPUTS(F) F(a) F(b) F(c) F(d) F(e) F(f)
#elif defined(HAS_e)
#define FOR_INPUTS(F) F(a) F(b) F(c) F(d) F(e)
#elif defined(HAS_d)
#define FOR_INPUTS(F) F(a) F(b) F(c) F(d)
#elif defined(HAS_c)
#define FOR_INPUTS(F) F(a) F(b) F(c)
#elif defined(HAS_b)
#define FOR_INPUTS(F) F(a) F(b)
#elif defined(HAS_a)
#define FOR_INPUTS(F) F(a)
#else
#define FOR_INPUTS(F)
#endif

#if defined(HAS_out2)
#define FOR_OUTPUTS(F) F(out0) F(out1) F(out2)
#elif defined(HAS_out1)
#define FOR_OUTPUTS(F) F(out0) F(out1)
#else
#define FOR_OUTPUTS(F) F(out0)
#endif

#define FOR_OPERANDS(F) FOR_OUTPUTS(F) FOR_INPUTS(F)

#define DECLARE_VALUE(x) T x;
#define DECLARE_OFFSET(x) Index x##_offset = 0;
#define ADVANCE_OFFSET(x) x##_offset += coordinate * x##_stride(d);

// Moves the offsets to position `linear` of the dimensions [first, end) of args.shape.
#define LOCATE(FOR_EACH, linear, first, end)                                  \
  {                                                                           \
    Index rest = linear;                                                      \
    [[unroll]] for (int d = first; d < end; ++d) {                            \
      Index coordinate = d + 1 < end ? peel(rest, args.shape[d]) : rest;      \
      FOR_EACH(ADVANCE_OFFSET)                                                \
    }                                                                         \
  }
