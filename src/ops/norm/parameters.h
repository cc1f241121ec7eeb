#pragma once

#include <algorithm>
#include <initializer_list>

#include "kernel/view.h"

namespace torch_vk::ops {

/// The dtype that weights and statistics share: the input's, or float32 beside a 16-bit input.
inline at::ScalarType parameter_dtype(const at::Tensor& input,
                                      std::initializer_list<View> parameters) {
  const auto* first = std::ranges::find_if(parameters, &View::defined);
  const at::ScalarType dtype = first == parameters.end() ? input.scalar_type() : first->dtype;
  TORCH_CHECK(dtype == input.scalar_type() ||
                  (dtype == at::kFloat && at::isReducedFloatingType(input.scalar_type())),
              "mixed dtype: parameters of type ", dtype, " do not suit an input of type ",
              input.scalar_type());
  for (const View& parameter : parameters) {
    TORCH_CHECK(!parameter.defined() || parameter.dtype == dtype,
                "mixed dtype: expected all parameters to have type ", dtype, ", but found ",
                parameter.dtype);
  }
  return dtype;
}

}  // namespace torch_vk::ops
