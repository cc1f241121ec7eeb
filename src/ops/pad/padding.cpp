// Reflection and replication padding. Negative amounts crop.

#include <c10/util/accumulate.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "generated/pad.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

enum class Edge : uint8_t { Reflect, Replicate };

/// `padding` lists the last axis first.
void run(Edge edge, bool backward, at::IntArrayRef padding, const View& source,
         const View& result) {
  const at::ScalarType dtype = result.dtype;
  check_dtype(source, dtype);
  TORCH_CHECK_NOT_IMPLEMENTED(dtype != at::kBool && !c10::isBarebonesUnsignedType(dtype),
                              "reflection and replication padding are not implemented for ", dtype);
  const int64_t axes = std::ssize(padding) / 2;
  const View from = source.with_rank(axes + 2).with_rank(5, 2);
  const View to = result.with_rank(axes + 2).with_rank(5, 2);
  std::array<int64_t, 3> before{};
  for (int64_t pair = 0; pair < axes; ++pair) {
    before[2 - pair] = padding[2 * pair];
  }
  Launch("ops/pad/padding.comp", dtype)
      .define("AXES", axes)
      .define("REFLECTS", static_cast<int64_t>(edge == Edge::Reflect))
      .define("BACKWARD", static_cast<int64_t>(backward))
      .input("source", from)
      .output("result", to, Describe::Strides)
      .indices("before", before)
      .indices("input_size", at::IntArrayRef((backward ? to : from).sizes).slice(2))
      .run_over(to);
}

template <int Axes>
View::Extents padded_shape(Edge edge, const at::Tensor& self, at::IntArrayRef padding) {
  TORCH_CHECK(std::ssize(padding) == int64_t{2} * Axes, "padding size is expected to be ", 2 * Axes,
              ", but got: ", padding.size());
  TORCH_CHECK((self.dim() == Axes + 1 || self.dim() == Axes + 2) &&
                  c10::multiply_integers(self.sizes().slice(self.dim() - Axes - 1)) > 0,
              "Expected ", Axes + 1, "D or ", Axes + 2,
              "D (batch mode) tensor with possibly 0 batch size and other non-zero dimensions for "
              "input, but got: ",
              self.sizes());
  View::Extents shape(self.sizes());
  for (int64_t pair = 0; pair < Axes; ++pair) {
    int64_t& size = shape[self.dim() - 1 - pair];
    const int64_t before = padding[2 * pair];
    const int64_t after = padding[2 * pair + 1];
    TORCH_CHECK(edge == Edge::Replicate || std::max(before, after) < size,
                "Padding size should be less than the corresponding input dimension, but got: "
                "padding (",
                before, ", ", after, ") at dimension ", self.dim() - 1 - pair, " of input ",
                self.sizes());
    size += before + after;
  }
  return shape;
}

void forward(Edge edge, const at::Tensor& self, at::IntArrayRef padding, const at::Tensor& out) {
  // PyTorch allocates a contiguous result, and leaves it to each device to keep channels last.
  if (self.dim() == std::ssize(padding) / 2 + 2 && out.is_contiguous()) {
    out.unsafeGetTensorImpl()->empty_tensor_restride(self.suggest_memory_format());
  }
  run(edge, /*backward=*/false, padding, self, out);
}

template <int Axes>
void backward(Edge edge, const at::Tensor& grad_output, at::IntArrayRef padding,
              const at::Tensor& grad_input) {
  check_shape("grad_output", grad_output, padded_shape<Axes>(edge, grad_input, padding));
  run(edge, /*backward=*/true, padding, grad_output, grad_input);
}

template <int Axes>
at::Tensor gradient(Edge edge, const at::Tensor& grad_output, const at::Tensor& self,
                    at::IntArrayRef padding) {
  at::Tensor grad_input =
      allocate_tensor(self.sizes(), self.scalar_type(), self.suggest_memory_format());
  backward<Axes>(edge, grad_output, padding, grad_input);
  return grad_input;
}

}  // namespace

at::Tensor reflection_pad2d(const at::Tensor& self, at::IntArrayRef padding) {
  const View::Extents shape = padded_shape<2>(Edge::Reflect, self, padding);
  TORCH_CHECK(shape.back() > 0 || shape[self.dim() - 2] > 0, "input ", self.sizes(),
              " is too small. Calculated output ", at::IntArrayRef(shape));
  at::Tensor out = allocate_tensor(shape, self.scalar_type(), self.suggest_memory_format());
  forward(Edge::Reflect, self, padding, out);
  return out;
}

at::Tensor& reflection_pad2d_out(const at::Tensor& self, at::IntArrayRef padding, at::Tensor& out) {
  return copy_result(ops::reflection_pad2d(self, padding), out);
}

// PyTorch allocates the results of these.
#define DEFINE_FORWARD(name, edge)                                                          \
  void name##_out(const at::Tensor& self, at::IntArrayRef padding, const at::Tensor& out) { \
    forward(edge, self, padding, out);                                                      \
  }
#define DEFINE_BACKWARD(name, edge, axes)                                                    \
  void name##_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& /*self*/, \
                                  at::IntArrayRef padding, const at::Tensor& grad_input) {   \
    backward<axes>(edge, grad_output, padding, grad_input);                                  \
  }

DEFINE_FORWARD(reflection_pad1d, Edge::Reflect)
DEFINE_FORWARD(reflection_pad3d, Edge::Reflect)
DEFINE_FORWARD(replication_pad1d, Edge::Replicate)
DEFINE_FORWARD(replication_pad2d, Edge::Replicate)
DEFINE_FORWARD(replication_pad3d, Edge::Replicate)
DEFINE_BACKWARD(reflection_pad1d, Edge::Reflect, 1)
DEFINE_BACKWARD(reflection_pad3d, Edge::Reflect, 3)
DEFINE_BACKWARD(replication_pad1d, Edge::Replicate, 1)

// And not of these.
#define DEFINE_GRADIENT(name, edge, axes)                                                       \
  at::Tensor name##_backward(const at::Tensor& grad_output, const at::Tensor& self,             \
                             at::IntArrayRef padding) {                                         \
    return gradient<axes>(edge, grad_output, self, padding);                                    \
  }                                                                                             \
  at::Tensor& name##_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& self, \
                                         at::IntArrayRef padding, at::Tensor& grad_input) {     \
    return copy_result(gradient<axes>(edge, grad_output, self, padding), grad_input);           \
  }

DEFINE_GRADIENT(reflection_pad2d, Edge::Reflect, 2)
DEFINE_GRADIENT(replication_pad2d, Edge::Replicate, 2)
DEFINE_GRADIENT(replication_pad3d, Edge::Replicate, 3)

}  // namespace torch_vk::ops
