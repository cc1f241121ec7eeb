#pragma once

#include <ATen/core/ivalue.h>

namespace torch_vk {

/// `value` with `change` applied to each tensor, in lists of any depth.
template <typename Change>
c10::IValue map_tensors(const c10::IValue& value, const Change& change) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? c10::IValue(change(value.toTensor())) : value;
  }
  if (!value.isList() || value.isIntList()) {
    return value;
  }
  const c10::impl::GenericList list = value.toList().copy();
  for (size_t i = 0; i < list.size(); ++i) {
    list.set(i, map_tensors(list.get(i), change));
  }
  return list;
}

}  // namespace torch_vk
