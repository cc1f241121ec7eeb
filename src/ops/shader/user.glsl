// What a kernel of torch.vk.compile_shader() can use. Its text and a main() follow.

#include "glsl/fault.glsl"

#define kernel

bool is_within(int64_t index, int64_t count) {
  if (index >= 0 && index < count) return true;
  report_fault(index, count);
  return false;
}

#define DECLARE_TENSOR(Name, X, Value, bytes)                                          \
  struct Name { uint64_t address; int64_t count; };                                    \
  int64_t numel(Name tensor) { return tensor.count; }                                  \
  Value load(Name tensor, int64_t index) {                                             \
    if (!is_within(index, tensor.count)) return Value(0);                              \
    return load_##X(tensor.address + uint64_t(index) * bytes, 0);                      \
  }

#define DECLARE_TENSORS(Input, Output, X, Value, bytes)                                \
  DECLARE_TENSOR(Input, X, Value, bytes)                                               \
  DECLARE_TENSOR(Output, X, Value, bytes)                                              \
  void store(Output tensor, int64_t index, Value value) {                              \
    if (is_within(index, tensor.count)) store_##X(tensor.address + uint64_t(index) * bytes, 0, value); \
  }

DECLARE_TENSORS(FloatInput, FloatOutput, f32, float, 4)
DECLARE_TENSORS(HalfInput, HalfOutput, f16, float, 2)
DECLARE_TENSORS(BFloat16Input, BFloat16Output, bf16, float, 2)
DECLARE_TENSORS(ByteInput, ByteOutput, u8, int, 1)
DECLARE_TENSORS(IntInput, IntOutput, i32, int, 4)
DECLARE_TENSORS(LongInput, LongOutput, i64, int64_t, 8)
#if USES_FLOAT64
DECLARE_TENSORS(DoubleInput, DoubleOutput, f64, double, 8)
#endif
