#include "backend/fallback.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "backend/fallback_policy.h"
#include "backend/generator.h"
#include "backend/host_mirror.h"
#include "backend/map_tensors.h"
#include "backend/transfer.h"
#include "kernel/current_device.h"

namespace torch_vk {
namespace {

constexpr c10::DispatchKeySet kLayouts({c10::DispatchKey::Sparse, c10::DispatchKey::SparseCsr,
                                        c10::DispatchKey::Quantized,
                                        c10::DispatchKey::NestedTensor});

template <typename Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  map_tensors(value, [&](const at::Tensor& tensor) {
    visit(tensor);
    return tensor;
  });
}

bool is_written(const c10::Argument& argument) {
  if (const c10::AliasInfo* alias = argument.alias_info()) {
    return alias->isWrite();
  }
  // Batch norm updates these without saying so in its schema.
  return argument.name() == "running_mean" || argument.name() == "running_var";
}

bool may_stay_on_host(const c10::Argument& argument, const at::Tensor& tensor) {
  const std::string& name = argument.name();
  return tensor.is_cpu() && !is_written(argument) &&
         (tensor.dim() == 0 || name == "indices" || name.ends_with("lengths"));
}

/// One call, from the device's arguments to the device's results.
class CpuCall {
 public:
  CpuCall(const c10::OperatorHandle& op, std::vector<c10::IValue> arguments)
      : op_(op), schema_(op.schema()), arguments_(std::move(arguments)) {}

  torch::jit::Stack run() {
    const std::string name = c10::toString(op_.operator_name());
    for (const c10::Argument& result : schema_.returns()) {
      TORCH_CHECK_NOT_IMPLEMENTED(!result.alias_info() || result.alias_info()->isWrite(), name,
                                  " returns a view, and is not implemented for vk");
    }
    inspect_arguments();
    const c10::DeviceGuard guard(device());
    torch::jit::Stack stack;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      stack.push_back(to_host(schema_.arguments()[i], arguments_[i]));
    }
    op_.redispatchBoxed(cpu_keys_, &stack);
    count_fallback(name, reason(stack));

    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (is_written(schema_.arguments()[i])) {
        for_each_tensor(arguments_[i],
                        [&](const at::Tensor& tensor) { mirror_.write_back(tensor); });
      }
    }
    for (size_t i = 0; i < stack.size(); ++i) {
      stack[i] = to_device(schema_.returns()[i], stack[i]);
    }
    return stack;
  }

 private:
  c10::Device device() const { return device_.value_or(vk_device(current_index())); }

  FallbackReason reason(const torch::jit::Stack& results) const {
    bool doubles = c10::get_default_dtype_as_scalartype() == at::kDouble;
    const auto look_for_doubles = [&](const at::Tensor& tensor) {
      doubles |= c10::toRealValueType(tensor.scalar_type()) == at::kDouble &&
                 !tensor.unsafeGetTensorImpl()->is_wrapped_number();
    };
    for (const torch::jit::Stack* values : {&arguments_, &results}) {
      for (const c10::IValue& value : *values) {
        for_each_tensor(value, look_for_doubles);
      }
    }
    return doubles && !gpu::capabilities(device().index()).has_float64() ? FallbackReason::NoFloat64
                                                                         : FallbackReason::NoKernel;
  }

  void inspect_arguments() {
    for (const c10::IValue& argument : arguments_) {
      if (argument.isDevice() && argument.toDevice().is_privateuseone() && !device_) {
        device_ = vk_device(index_or_current(argument.toDevice().index()));
      }
      for_each_tensor(argument, [&](const at::Tensor& tensor) {
        if (tensor.is_privateuseone()) {
          device_ = device_.value_or(tensor.device());
          mirror_.announce(tensor);
        }
        cpu_keys_ = cpu_keys_ | (tensor.key_set() & kLayouts);
      });
    }
  }

  c10::IValue to_host(const c10::Argument& declared, const c10::IValue& value) {
    if (value.isDevice()) {
      return c10::Device(c10::kCPU);
    }
    if (declared.name() == "generator") {  // the device's generator decides what the CPU draws
      const PhiloxState stream = next_philox_state(value.toOptional<at::Generator>());
      return at::detail::createCPUGenerator(c10::get_hash(stream.seed, stream.offset));
    }
    return map_tensors(value, [&](const at::Tensor& tensor) {
      if (may_stay_on_host(declared, tensor)) {
        await_transfers(tensor.storage().data(), gpu::Use::Read);
        return tensor;
      }
      TORCH_CHECK(tensor.device() == device(), schema_.name(),
                  ": Expected all tensors to be on the same device, but found at least two "
                  "devices, ",
                  device(), " and ", tensor.device(), "!");
      return declared.is_out() ? mirror_.output_for(tensor) : mirror_.copy_of(tensor);
    });
  }

  c10::IValue to_device(const c10::Argument& declared, const c10::IValue& value) const {
    if (const c10::AliasInfo* alias = declared.alias_info()) {
      for (size_t i = 0; i < arguments_.size(); ++i) {
        const c10::AliasInfo* candidate = schema_.arguments()[i].alias_info();
        if (candidate != nullptr && *candidate == *alias) {
          return arguments_[i];
        }
      }
    }
    return map_tensors(value, [&](const at::Tensor& tensor) {
      TORCH_CHECK_NOT_IMPLEMENTED(!tensor.is_mkldnn() && !tensor.is_nested(), schema_.name(),
                                  ": vk has no such tensors. Call .cpu() first.");
      return tensor.to(device());
    });
  }

  const c10::OperatorHandle& op_;
  const c10::FunctionSchema& schema_;
  std::vector<c10::IValue> arguments_;
  std::optional<c10::Device> device_;
  c10::DispatchKeySet cpu_keys_{c10::DispatchKey::CPU};
  HostMirror mirror_{/*in_place=*/!forbids_fallbacks()};  // a refused call changes nothing
};

void fall_back(torch::Library& library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&boxed_fallback>());
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) { fall_back(library); }
TORCH_LIBRARY_IMPL(_, SparsePrivateUse1, library) { fall_back(library); }
TORCH_LIBRARY_IMPL(_, SparseCsrPrivateUse1, library) { fall_back(library); }
TORCH_LIBRARY_IMPL(_, QuantizedPrivateUse1, library) { fall_back(library); }

}  // namespace

void boxed_fallback(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  CpuCall call(op, torch::jit::pop(*stack, op.schema().arguments().size()));
  for (c10::IValue& result : call.run()) {
    stack->push_back(std::move(result));
  }
}

void run_cpu_kernel_on_device(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                              torch::jit::Stack* stack) {
  op.redispatchBoxed((keys & kLayouts).add(c10::DispatchKey::CPU), stack);
}

void run_on_cpu(const char* name, const char* overload, torch::jit::Stack& stack) {
  boxed_fallback(c10::Dispatcher::singleton().findSchemaOrThrow(name, overload), &stack);
}

}  // namespace torch_vk
