#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/elementwise/channels.h"
#include "generated/pool.h"
#include "ops/pool/window.h"

namespace torch_vk::ops {
namespace {

enum class Pass : uint8_t { Forward, Backward };

/// What a window's sum is divided by.
struct Divisor {
  bool count_include_pad = false;
  std::optional<int64_t> fixed;
};

void average(Pass pass, const PoolWindow& window, const Divisor& divisor, const at::Tensor& source,
             const at::Tensor& result) {
  const at::ScalarType dtype = result.scalar_type();
  TORCH_CHECK_NOT_IMPLEMENTED(at::isFloatingType(dtype) || dtype == at::kLong,
                              "average pooling is not implemented for ", dtype);
  Launch launch("ops/pool/avg_pool.comp", dtype);
  if (divisor.fixed) {
    launch.scalar("divisor", *divisor.fixed);
  }
  const bool backward = pass == Pass::Backward;
  window.bind(launch, backward ? result : source, backward ? source : result)
      .define("BACKWARD", static_cast<int64_t>(backward))
      .define("COUNT_PADDING", static_cast<int64_t>(divisor.count_include_pad))
      .input("source", window.volume(source), Describe::Strides)
      .output("result", window.volume(result), Describe::Strides);
  if (backward) {
    run_over_channels(launch, window.volume(result), {window.volume(source)}, window.work(source));
  } else {
    window.run_forward(launch, source, result);
  }
}

at::MemoryFormat adaptive_format(int64_t axes, const at::Tensor& self) {
  return axes == 2 ? self.suggest_memory_format() : at::MemoryFormat::Contiguous;
}

at::Tensor adaptive_forward(int64_t axes, const at::Tensor& self, at::IntArrayRef output_size) {
  TORCH_CHECK(std::ssize(output_size) == axes, "output_size must have ", axes, " elements");
  const PoolWindow window(axes);
  window.check_input(self);
  View::Extents shape(self.sizes());
  std::ranges::copy(output_size, shape.end() - axes);
  at::Tensor out = allocate_tensor(shape, self.scalar_type(), adaptive_format(axes, self));
  average(Pass::Forward, window, {}, self, out);
  return out;
}

at::Tensor adaptive_backward(int64_t axes, const at::Tensor& grad_output, const at::Tensor& self) {
  const PoolWindow window(axes);
  window.check_input(grad_output);
  at::Tensor grad_input =
      allocate_tensor(self.sizes(), self.scalar_type(), adaptive_format(axes, self));
  average(Pass::Backward, window, {}, grad_output, grad_input);
  return grad_input;
}

}  // namespace

void avg_pool2d_out(const at::Tensor& self, at::IntArrayRef kernel_size, at::IntArrayRef stride,
                    at::IntArrayRef padding, bool /*ceil_mode*/, bool count_include_pad,
                    std::optional<int64_t> divisor_override, const at::Tensor& out) {
  average(Pass::Forward, PoolWindow(2, kernel_size, stride, padding),
          {count_include_pad, divisor_override}, self, out);
}

void avg_pool2d_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& /*self*/,
                                    at::IntArrayRef kernel_size, at::IntArrayRef stride,
                                    at::IntArrayRef padding, bool /*ceil_mode*/,
                                    bool count_include_pad, std::optional<int64_t> divisor_override,
                                    const at::Tensor& grad_input) {
  average(Pass::Backward, PoolWindow(2, kernel_size, stride, padding),
          {count_include_pad, divisor_override}, grad_output, grad_input);
}

at::Tensor _adaptive_avg_pool2d(const at::Tensor& self, at::IntArrayRef output_size) {
  return adaptive_forward(2, self, output_size);
}

at::Tensor& adaptive_avg_pool2d_out(const at::Tensor& self, at::IntArrayRef output_size,
                                    at::Tensor& out) {
  return copy_result(adaptive_forward(2, self, output_size), out);
}

at::Tensor _adaptive_avg_pool2d_backward(const at::Tensor& grad_output, const at::Tensor& self) {
  return adaptive_backward(2, grad_output, self);
}

void avg_pool3d_out(const at::Tensor& self, at::IntArrayRef kernel_size, at::IntArrayRef stride,
                    at::IntArrayRef padding, bool /*ceil_mode*/, bool count_include_pad,
                    std::optional<int64_t> divisor_override, const at::Tensor& out) {
  average(Pass::Forward, PoolWindow(3, kernel_size, stride, padding),
          {count_include_pad, divisor_override}, self, out);
}

void avg_pool3d_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& /*self*/,
                                    at::IntArrayRef kernel_size, at::IntArrayRef stride,
                                    at::IntArrayRef padding, bool /*ceil_mode*/,
                                    bool count_include_pad, std::optional<int64_t> divisor_override,
                                    const at::Tensor& grad_input) {
  average(Pass::Backward, PoolWindow(3, kernel_size, stride, padding),
          {count_include_pad, divisor_override}, grad_output, grad_input);
}

at::Tensor _adaptive_avg_pool3d(const at::Tensor& self, at::IntArrayRef output_size) {
  return adaptive_forward(3, self, output_size);
}

at::Tensor& adaptive_avg_pool3d_out(const at::Tensor& self, at::IntArrayRef output_size,
                                    at::Tensor& out) {
  return copy_result(adaptive_forward(3, self, output_size), out);
}

at::Tensor _adaptive_avg_pool3d_backward(const at::Tensor& grad_output, const at::Tensor& self) {
  return adaptive_backward(3, grad_output, self);
}

at::Tensor& adaptive_avg_pool3d_backward_grad_input(const at::Tensor& grad_output,
                                                    const at::Tensor& self,
                                                    at::Tensor& grad_input) {
  return copy_result(adaptive_backward(3, grad_output, self), grad_input);
}

}  // namespace torch_vk::ops
