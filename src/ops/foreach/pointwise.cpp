// The pointwise _foreach_ operators, which call the functions of glsl/operators.glsl. One boxed
// kernel serves all their overloads; lists that cannot run together take PyTorch's loop over single
// tensors.

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/overflows.h>
#include <torch/library.h>

#include <bit>

#include "backend/allocator.h"
#include "engines/elementwise/lists.h"
#include "generated/foreach.h"

namespace torch_vk::ops {
namespace {

bool is_in_range(const at::Scalar& scalar, at::ScalarType dtype) {
  if (scalar.isComplex() || scalar.isBoolean()) {
    return false;
  }
  const double value = scalar.toDouble();
  switch (dtype) {
    case at::kHalf:
      return !c10::overflows<at::Half>(value);
    case at::kBFloat16:
      return !c10::overflows<at::BFloat16>(value);
    case at::kFloat:
      return !c10::overflows<float>(value);
    default:
      return true;
  }
}

struct ListArguments {
  std::vector<std::vector<at::Tensor>> lists;
  std::vector<at::Scalar> scalars;  ///< one for each row
  at::Tensor other;

  explicit ListArguments(c10::ArrayRef<c10::IValue> values) {
    for (const c10::IValue& value : values) {
      if (value.isTensorList()) {
        lists.push_back(value.toTensorVector());
      } else if (value.isTensor()) {
        other = value.toTensor();
      } else if (value.isList()) {
        scalars = value.to<std::vector<at::Scalar>>();
        scalars_fit = scalars.size() == lists[0].size();
      } else {
        scalars.assign(lists[0].size(), value.toScalar());
      }
    }
  }

  /// Whether the single operators would neither raise nor promote.
  bool are_plain() const {
    const auto fits = [&](const auto& list) { return list.size() == lists[0].size(); };
    const auto suits = [&](const at::Scalar& s) {
      return is_in_range(s, lists[0][0].scalar_type());
    };
    return scalars_fit && !lists[0].empty() && std::ranges::all_of(lists, fits) &&
           std::ranges::all_of(scalars, suits) &&
           (!other.defined() || (other.dim() == 0 && other.device() == lists[0][0].device() &&
                                 other.dtype() == lists[0][0].dtype() && !aliases_other()));
  }

 private:
  bool aliases_other() const {
    return std::ranges::any_of(lists[0], [&](const at::Tensor& t) { return t.is_alias_of(other); });
  }

  bool scalars_fit = true;
};

class PointwiseKernel final : public c10::OperatorKernel {
 public:
  PointwiseKernel(Literal function, LastOperand scalar) : function_(function), scalar_(scalar) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack* stack) const {
    const size_t count = op.schema().arguments().size();
    const bool in_place = op.schema().returns().empty();
    const ListArguments arguments(torch::jit::last(*stack, count));
    const std::vector<at::Tensor>& self = arguments.lists[0];
    Columns columns;
    for (size_t i = 0; i < arguments.lists.size(); ++i) {
      columns[i].tensors = arguments.lists[i];
    }
    if (in_place) {
      const bool zeroes = op.schema().name() == "aten::_foreach_zero_";
      columns[0].use = zeroes ? Column::Use::Overwrite : Column::Use::Update;
    }
    if (!arguments.are_plain() || !can_run_together(columns)) {
      op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);  // the loop
      return;
    }

    const c10::DeviceGuard guard(self[0].device());
    const at::ScalarType dtype = self[0].scalar_type();
    std::vector<at::Tensor> results;
    for (const at::Tensor& tensor : self) {
      if (in_place) {
        tensor.unsafeGetTensorImpl()->bump_version();
      } else {
        results.push_back(allocate_strided_tensor(tensor.sizes(), tensor.strides(), dtype));
      }
    }
    columns.back() = {results, Column::Use::Overwrite};
    LastOperand last = arguments.scalars.empty() ? LastOperand::None : scalar_;
    if (arguments.other.defined()) {
      last = LastOperand::Other;
    }
    Launch kernel = list_kernel(dtype, function_, std::ssize(arguments.lists),
                                in_place ? 0 : std::ssize(columns) - 1, last);
    kernel.input("other", arguments.other, Describe::Address);
    run_over_rows(kernel, columns, [&](Launch& /*launch*/, size_t row) -> int64_t {
      const double value = arguments.scalars.empty() ? 0 : arguments.scalars[row].toDouble();
      return dtype == at::kDouble ? std::bit_cast<int64_t>(value)
                                  : std::bit_cast<uint32_t>(static_cast<float>(value));
    });
    torch::jit::drop(*stack, count);
    if (!in_place) {
      stack->emplace_back(std::move(results));
    }
  }

 private:
  Function function_;
  LastOperand scalar_;
};

/// The function for _foreach_add and _foreach_add_ is op_add.
torch::CppFunction make_kernel(std::string_view name, LastOperand scalar) {
  name.remove_prefix(std::string_view("_foreach_").size());
  name.remove_suffix(name.ends_with('_') ? 1 : 0);
  return torch::CppFunction::makeFromBoxedFunctor(
      std::make_unique<PointwiseKernel>(Literal::interned(c10::str("op_", name)), scalar));
}

}  // namespace

torch::CppFunction foreach_kernel(std::string_view name) {
  return make_kernel(name, LastOperand::RowScalar);
}

torch::CppFunction foreach_kernel_rounding_scalar(std::string_view name) {
  return make_kernel(name, LastOperand::RoundedRowScalar);
}

}  // namespace torch_vk::ops
