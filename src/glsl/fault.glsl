// For launches that call may_fault(). The host raises when the launch's results are read.

#ifndef FAULT_GLSL
#define FAULT_GLSL

DECLARE_REFERENCE(FaultReport, uvec4, 16)

// One store writes the whole report, so that racing threads do not mix theirs.
void report_fault(int64_t value, int64_t limit) {
  FaultReport report = FaultReport(args.fault_report);
  if (report.v[0].x == 0) {
    report.v[0] = uvec4(unpackUint2x32(uint64_t(limit) << 1 | 1), unpackUint2x32(uint64_t(value)));
  }
}

void report_number(float number) { report_fault(int64_t(floatBitsToUint(number)), 0); }

#endif
