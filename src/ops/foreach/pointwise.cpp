// The _foreach_ operators that optimizers and clipping use. One boxed kernel serves all their
// overloads; lists that cannot run together take PyTorch's loop over single tensors.

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/overflows.h>
#include <torch/library.h>

#include <bit>

#include "backend/allocator.h"
#include "ops/foreach/lists.h"

namespace torch_vk::ops {
namespace {

/// The lists are a, b and c. A scalar, or one for each row, is row_scalar(), or
/// stored_scalar() where the CPU rounds it to the lists' dtype. A single tensor is `other`.
struct Formula {
  const char* name;
  std::vector<const char*> overloads;
  Literal expression;
};

std::vector<Formula> formulas() {
  const std::vector<const char*> scalars = {"Scalar", "ScalarList"};
  return {
      {"add", scalars, "a + stored_scalar()"},
      {"add", {"List"}, "a + stored_scalar() * b"},
      {"sub", scalars, "a - stored_scalar()"},
      {"sub", {"List"}, "a - stored_scalar() * b"},
      {"mul", scalars, "a * row_scalar()"},
      {"mul", {"List"}, "a * b"},
      {"mul", {"Tensor"}, "a * T(load_other_at(0))"},
      {"div", scalars, "quotient(a, row_scalar())"},
      {"div", {"List"}, "quotient(a, b)"},
      {"div", {"Tensor"}, "quotient(a, T(load_other_at(0)))"},
      {"maximum", {"List"}, "exact_max(a, b)"},
      {"clamp_min", scalars, "exact_max(row_scalar(), a)"},
      {"clamp_max", scalars, "exact_min(row_scalar(), a)"},
      {"addcmul", scalars, "a + row_scalar() * b * c"},
      {"addcdiv", scalars, "a + math_div(row_scalar() * b, c)"},
      {"lerp", scalars, "interpolate(a, b, row_scalar())"},
      {"neg", {""}, "-a"},
      {"abs", {""}, "abs(a)"},
      {"sign", {""}, "sign_of(a)"},
      {"sqrt", {""}, "square_root(a)"},
      {"rsqrt", {""}, "math_rsqrt(a)"},
      {"reciprocal", {""}, "quotient(1, a)"},
      {"zero", {""}, "0"},
  };
}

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

struct Arguments {
  std::vector<std::vector<at::Tensor>> lists;
  std::vector<at::Scalar> scalars;  ///< one for each row
  at::Tensor other;

  explicit Arguments(c10::ArrayRef<c10::IValue> values) {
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
  explicit PointwiseKernel(Literal expression) : expression_(expression) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack* stack) const {
    const size_t count = op.schema().arguments().size();
    const bool in_place = op.schema().returns().empty();
    const Arguments arguments(torch::jit::last(*stack, count));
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
    Launch kernel = list_kernel(dtype, in_place ? Literal("a") : Literal("e"), expression_);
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
  Literal expression_;
};

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  for (const auto& [name, overloads, expression] : formulas()) {
    for (const std::string overload : overloads) {
      for (const char* form : {"", "_"}) {
        library.impl(
            c10::str("_foreach_", name, form, overload.empty() ? "" : ".", overload).c_str(),
            torch::CppFunction::makeFromBoxedFunctor(
                std::make_unique<PointwiseKernel>(expression)));
      }
    }
  }
}

}  // namespace
}  // namespace torch_vk::ops
