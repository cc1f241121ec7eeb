#pragma once

#include <ATen/TensorIterator.h>

#include <initializer_list>

#include "backend/launch.h"
#include "ops/elementwise/operands.h"

namespace torch_vk::ops {

struct NamedScalar {
  Literal name;
  at::Scalar value;
};

/// Evaluates a GLSL expression for each element of an iterator. The expression sees the inputs as
/// a, b, c... of type T, its position in the iteration as `index`, and the functions of
/// the files that elementwise.comp includes. Its value goes to the first output, and it may assign
/// to out1 and out2.
class Elementwise : public Launch {
 public:
  /// Inputs are first rounded to `dtype`, as the CPU's type promotion does.
  Elementwise(const at::TensorIteratorBase& iter, at::ScalarType dtype, Literal expression);

  /// The expression sees the scalars as args.name, of type T. Any other arguments come first,
  /// through the methods of Launch.
  void evaluate(std::initializer_list<NamedScalar> scalars = {});

 private:
  const at::TensorIteratorBase& iter_;
  bool wide_;
};

/// The usual case: no arguments but scalars.
void elementwise(const at::TensorIteratorBase& iter, at::ScalarType dtype, Literal expression,
                 std::initializer_list<NamedScalar> scalars = {});

/// The same in the iterator's common dtype.
void elementwise(const at::TensorIteratorBase& iter, Literal expression,
                 std::initializer_list<NamedScalar> scalars = {});

/// These raise as the CPU does for a common dtype that it has no kernel for.
void reject_bool(const at::TensorIteratorBase& iter);
void require_floating(const at::TensorIteratorBase& iter);

}  // namespace torch_vk::ops

/// Fills one of PyTorch's stubs that takes only an iterator.
#define TORCH_VK_ELEMENTWISE(stub, expression) \
  REGISTER_PRIVATEUSE1_DISPATCH(stub,          \
                                [](auto& iter) { torch_vk::ops::elementwise(iter, expression); })

/// The same for an operator that neither takes integers nor promotes them.
#define TORCH_VK_FLOATING(stub, expression)            \
  REGISTER_PRIVATEUSE1_DISPATCH(stub, [](auto& iter) { \
    torch_vk::ops::require_floating(iter);             \
    torch_vk::ops::elementwise(iter, expression);      \
  })
