#pragma once

#include <ATen/TensorIterator.h>

#include <initializer_list>

#include "engines/elementwise/function.h"
#include "engines/elementwise/operands.h"
#include "kernel/launch.h"

namespace torch_vk {

using Scalars = std::initializer_list<at::Scalar>;

/// Calls a function for each element of an iterator, with its inputs and then some scalars, all as
/// T. The value goes to the first output, and `out` parameters at the end to the others.
class Elementwise : public Launch {
 public:
  /// Inputs are first rounded to `dtype`, as the CPU's type promotion does.
  Elementwise(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Function& function);

  /// Passes the element's position in the iteration first, as an Index.
  Elementwise& with_index();
  /// Leaves an input all the range and precision of T.
  Elementwise& unrounded(int input);
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): so that calls chain
  Elementwise& may_fault(const FaultKind& kind);

  /// Any other arguments come before this, through the methods of Launch.
  void evaluate(Scalars scalars = {});

 private:
  const at::TensorIteratorBase& iter_;
  bool wide_;
  int64_t rounded_inputs_;  // a bit for each
};

/// The usual case.
void elementwise(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Function& function,
                 Scalars scalars = {});

/// The same in the iterator's common dtype.
void elementwise(const at::TensorIteratorBase& iter, const Function& function,
                 Scalars scalars = {});

/// These raise as the CPU does for a common dtype that it has no kernel for.
void reject_bool(const at::TensorIteratorBase& iter);
void require_floating(const at::TensorIteratorBase& iter);

}  // namespace torch_vk

/// Fills one of PyTorch's stubs that takes only an iterator.
#define TORCH_VK_ELEMENTWISE(stub, function) \
  REGISTER_PRIVATEUSE1_DISPATCH(stub, [](auto& iter) { torch_vk::elementwise(iter, function); })

/// The same for an operator that neither takes integers nor promotes them.
#define TORCH_VK_FLOATING(stub, function)              \
  REGISTER_PRIVATEUSE1_DISPATCH(stub, [](auto& iter) { \
    torch_vk::require_floating(iter);                  \
    torch_vk::elementwise(iter, function);             \
  })
