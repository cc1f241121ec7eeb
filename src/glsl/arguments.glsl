// Declares `args`. The launch has written struct Arguments.

#if SPILLED_ARGUMENTS
layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer ArgumentBlock {
  Arguments spilled;
};
layout(push_constant, scalar) uniform Pushed { uint64_t argument_block; };
#define args ArgumentBlock(argument_block).spilled
#else
layout(push_constant, scalar) uniform Pushed { Arguments args; };
#endif

#ifdef HAS_first_workgroup
Index workgroups_before() { return args.first_workgroup; }
#else
Index workgroups_before() { return 0; }
#endif
