// Applies a macro to each operand that bind_operands() has passed.

#if defined(HAS_in8)
#define FOR_LATER_INPUTS(F) F(in1) F(in2) F(in3) F(in4) F(in5) F(in6) F(in7) F(in8)
#elif defined(HAS_in7)
#define FOR_LATER_INPUTS(F) F(in1) F(in2) F(in3) F(in4) F(in5) F(in6) F(in7)
#elif defined(HAS_in6)
#define FOR_LATER_INPUTS(F) F(in1) F(in2) F(in3) F(in4) F(in5) F(in6)
#elif defined(HAS_in5)
#define FOR_LATER_INPUTS(F) F(in1) F(in2) F(in3) F(in4) F(in5)
#elif defined(HAS_in4)
#define FOR_LATER_INPUTS(F) F(in1) F(in2) F(in3) F(in4)
#elif defined(HAS_in3)
#define FOR_LATER_INPUTS(F) F(in1) F(in2) F(in3)
#elif defined(HAS_in2)
#define FOR_LATER_INPUTS(F) F(in1) F(in2)
#elif defined(HAS_in1)
#define FOR_LATER_INPUTS(F) F(in1)
#else
#define FOR_LATER_INPUTS(F)
#endif
#ifdef HAS_in0
#define FOR_INPUTS(F) F(in0) FOR_LATER_INPUTS(F)
#else
#define FOR_INPUTS(F)
#endif

#if defined(HAS_out2)
#define FOR_LATER_OUTPUTS(F) F(out1) F(out2)
#elif defined(HAS_out1)
#define FOR_LATER_OUTPUTS(F) F(out1)
#else
#define FOR_LATER_OUTPUTS(F)
#endif
#define FOR_OUTPUTS(F) F(out0) FOR_LATER_OUTPUTS(F)

#define FOR_OPERANDS(F) FOR_OUTPUTS(F) FOR_INPUTS(F)

#define AFTER_COMMA(x) , x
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
