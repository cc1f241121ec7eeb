// For launches that call may_fault(). The host raises at its next wait.

#ifndef FAULT_GLSL
#define FAULT_GLSL

DECLARE_REFERENCE(FaultWord, uvec4, 16)

// One store writes the whole record, so that racing threads do not mix theirs.
void report_fault(int64_t value, int64_t limit) {
  FaultWord word = FaultWord(args.fault_word);
  if (word.v[0].x == 0) {
    word.v[0] = uvec4(unpackUint2x32(uint64_t(limit) << 16 | uint64_t(args.fault_site)),
                      unpackUint2x32(uint64_t(value)));
  }
}

#endif
