// Applies a macro to each operand that bind_operands() has passed.

#define UP_TO_0(F)
#define UP_TO_1(F) UP_TO_0(F) F(in1)
#define UP_TO_2(F) UP_TO_1(F) F(in2)
#define UP_TO_3(F) UP_TO_2(F) F(in3)
#define UP_TO_4(F) UP_TO_3(F) F(in4)
#define UP_TO_5(F) UP_TO_4(F) F(in5)
#define UP_TO_6(F) UP_TO_5(F) F(in6)
#define UP_TO_7(F) UP_TO_6(F) F(in7)
#define UP_TO_8(F) UP_TO_7(F) F(in8)
#define UP_TO(last, F) UP_TO_##last(F)
#define UP_TO_VALUE(last, F) UP_TO(last, F)
#define FOR_LATER_INPUTS(F) UP_TO_VALUE(LAST_INPUT, F)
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

// For numbers that have a bit for each input.
const int in0_bit = 0, in1_bit = 1, in2_bit = 2, in3_bit = 3, in4_bit = 4, in5_bit = 5, in6_bit = 6,
          in7_bit = 7, in8_bit = 8;
#define HAS_BIT(bits, x) ((bits >> x##_bit & 1) == 1)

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
