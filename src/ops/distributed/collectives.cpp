// torch.distributed's operators run on the host's backend, on copies in pinned memory. A call waits
// for its inputs, so that every rank starts its collectives in the order of the calls; the exchange
// then goes on in the background. What NCCL accepts and Gloo does not is put in terms that it does.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/view_as_real.h>
#include <c10/util/accumulate.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <bit>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "backend/map_tensors.h"
#include "ops/distributed/staged_work.h"

namespace torch_vk::ops {
namespace {

using c10d::ReduceOp;
using WorkPointer = c10::intrusive_ptr<c10d::Work>;

/// The tensors of an argument, in lists of any depth.
std::vector<at::Tensor> tensors_in(const c10::IValue& value) {
  std::vector<at::Tensor> tensors;
  map_tensors(value, [&](const at::Tensor& tensor) { return tensors.emplace_back(tensor); });
  return tensors;
}

std::vector<int64_t> lengths_of(at::TensorList tensors) {
  std::vector<int64_t> lengths(tensors.size());
  std::ranges::transform(tensors, lengths.begin(), &at::Tensor::numel);
  return lengths;
}

/// Gloo knows few dtypes, but can move any as one of the same size.
at::Tensor as_movable(const at::Tensor& host) {
  switch (host.scalar_type()) {
    case at::kBool:
    case at::kChar:
    case at::kInt:
    case at::kLong:
    case at::kBFloat16:
    case at::kFloat:
    case at::kDouble:
      return host;
    case at::kComplexDouble:
      return at::view_as_real(host);
    default:
      break;
  }
  constexpr std::array kBySize{at::kByte, at::kHalf, at::kInt, at::kLong};
  return host.view(kBySize.at(std::countr_zero(host.itemsize())));
}

/// One call of an operator. Its outputs come first, and its inputs next.
class Collective {
 public:
  Collective(const c10::OperatorHandle& op, torch::jit::Stack arguments)
      : op_(op),
        arguments_(std::move(arguments)),
        group_(argument("process_group")->toCustomClass<c10d::ProcessGroup>()),
        staging_(std::make_shared<Staging>(simplify_reduction())) {
    // A group that was made for the accelerator alone has its Gloo under that device only.
    if (std::ranges::none_of(group_->getDeviceTypes(), &c10::Device::is_cpu)) {
      group_->setBackend(c10::kCPU, c10d::ProcessGroup::GLOO,
                         group_->getBackend(c10::kPrivateUse1));
    }
  }

  const std::shared_ptr<Staging>& staging() const { return staging_; }

  /// The same operator, on the host.
  WorkPointer as_it_is() { return redispatch(/*flat=*/false); }

  /// For operators between a part and the whole of all ranks' parts. Gloo takes only a whole that
  /// is concatenated, and not one that is stacked.
  WorkPointer flattened() {
    const bool gathers = argument("reduce_op") == nullptr;
    const std::vector<at::Tensor> wholes = tensors_in(arguments_[gathers ? 0 : 1]);
    const std::vector<at::Tensor> parts = tensors_in(arguments_[gathers ? 1 : 0]);
    TORCH_CHECK_VALUE(wholes.size() == parts.size(), name(), " needs as many outputs as inputs");
    for (size_t i = 0; i < parts.size(); ++i) {
      check_whole(wholes[i], parts[i]);
    }
    return redispatch(/*flat=*/true);
  }

  /// Gloo's own takes only parts of one size.
  WorkPointer all_gather() {
    const std::vector<at::Tensor> outputs = tensors_in(arguments_[0]);
    const std::vector<at::Tensor> inputs = tensors_in(arguments_[1]);
    const auto is_like_first = [&](const at::Tensor& part) {
      return part.is_same_size(outputs[0]);
    };
    if (inputs.size() != 1 || std::ranges::all_of(outputs, is_like_first)) {
      return as_it_is();
    }
    return exchange(outputs, std::vector(group_->getSize(), inputs[0]));
  }

  /// Likewise.
  WorkPointer all_to_all() {
    return exchange(tensors_in(arguments_[0]), tensors_in(arguments_[1]));
  }

  /// Gloo's own is an all-reduce too, but has no future and never says that it is complete.
  WorkPointer reduce_scatter() {
    const std::vector<at::Tensor> outputs = tensors_in(arguments_[0]);
    const std::vector<at::Tensor> inputs = tensors_in(arguments_[1]);
    TORCH_CHECK_VALUE(outputs.size() == 1, name(), " needs one output");
    const at::Tensor& output = outputs[0];
    int64_t start = group_->getRank() * output.numel();
    if (arguments_[1].isTensor()) {
      check_whole(inputs[0], output);
    } else {
      check_parts(inputs, output);
      const std::vector<int64_t> lengths = lengths_of(inputs);
      start = c10::sum_integers(lengths.begin(), lengths.begin() + group_->getRank());
    }
    const at::Tensor whole = staging_->stand_in_for_all(inputs, true, false);
    staging_->deliver(whole.narrow(0, start, output.numel()), output);
    staging_->await_inputs();
    std::vector reduced{whole.is_complex() ? at::view_as_real(whole) : whole};
    c10d::AllreduceOptions options;
    options.reduceOp = *argument("reduce_op")->toCustomClass<ReduceOp>();
    options.timeout = timeout();
    TORCH_CHECK_VALUE(!whole.is_complex() || options.reduceOp.op_ == ReduceOp::SUM, name(),
                      " can only sum or average complex tensors");
    return group_->getBackend(c10::kCPU)->allreduce(reduced, options);
  }

 private:
  const std::string& name() const { return op_.schema().name(); }

  /// Null if the operator has none of that name.
  c10::IValue* argument(std::string_view wanted) {
    const std::optional<int> index = op_.schema().argumentIndexWithName(wanted);
    return index ? &arguments_[*index] : nullptr;
  }

  std::chrono::milliseconds timeout() {
    return std::chrono::milliseconds(argument("timeout")->toInt());
  }

  void check_dtype(const at::Tensor& tensor, const at::Tensor& other) const {
    TORCH_CHECK_TYPE(tensor.dtype() == other.dtype(), name(),
                     " needs tensors of one dtype, but got ", tensor.scalar_type(), " and ",
                     other.scalar_type());
  }

  void check_whole(const at::Tensor& whole, const at::Tensor& part) const {
    check_dtype(whole, part);
    TORCH_CHECK_VALUE(whole.numel() == group_->getSize() * part.numel(), name(), " needs ",
                      part.numel(), " elements for each of ", group_->getSize(),
                      " ranks, but got a tensor of ", whole.numel());
  }

  void check_parts(at::TensorList parts, const at::Tensor& own) const {
    TORCH_CHECK_VALUE(std::ssize(parts) == group_->getSize(), name(),
                      " needs a tensor for each of ", group_->getSize(), " ranks, but got ",
                      parts.size());
    for (const at::Tensor& part : parts) {
      check_dtype(part, own);
    }
    TORCH_CHECK_VALUE(parts[group_->getRank()].numel() == own.numel(), name(), " needs ",
                      own.numel(), " elements in this rank's own part, but got ",
                      parts[group_->getRank()].numel());
  }

  /// Leaves the host a reduction that it computes as NCCL does, and returns the rest.
  Staging::Scaling simplify_reduction() {
    c10::IValue* reduction = argument("reduce_op");
    if (reduction == nullptr) {
      return {};
    }
    const ReduceOp asked = *reduction->toCustomClass<ReduceOp>();
    if (asked.op_ != ReduceOp::SUM && asked.op_ != ReduceOp::AVG &&
        asked.op_ != ReduceOp::PREMUL_SUM) {
      return {};
    }
    const std::vector<at::Tensor> tensors = tensors_in(arguments_[0]);
    const auto is_bool = [](const at::Tensor& tensor) { return tensor.scalar_type() == at::kBool; };
    TORCH_CHECK_TYPE(asked.op_ == ReduceOp::SUM || std::ranges::none_of(tensors, is_bool), name(),
                     " cannot scale or average bool tensors");
    // Gloo would add bools as bytes, and so leave others than 0 and 1.
    *reduction = c10::make_intrusive<ReduceOp>(
        std::ranges::all_of(tensors, is_bool) ? ReduceOp::MAX : ReduceOp::SUM);
    if (asked.op_ != ReduceOp::PREMUL_SUM) {
      return {.divisor = asked.op_ == ReduceOp::AVG ? group_->getSize() : 1};
    }
    TORCH_CHECK_VALUE(asked.supplement_, name(), " needs a factor for PREMUL_SUM");
    const auto& given = static_cast<const c10d::NCCLPreMulSumSupplement&>(*asked.supplement_);
    return {.factor = given.tensor_factor.defined()
                          ? given.tensor_factor.reshape({})
                          : at::scalar_tensor(given.double_factor, at::kDouble)};
  }

  WorkPointer redispatch(bool flat) {
    const bool reduces = argument("reduce_op") != nullptr;
    // The schemas do not mark what is written. NCCL's reduce() changes only the root's tensor.
    const bool only_sends =
        name() == "c10d::send" ||
        (name() == "c10d::reduce_" && argument("root_rank")->toInt() != group_->getRank());
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const std::string& role = op_.schema().arguments()[i].name();
      const bool is_read = !role.starts_with("output") && !name().starts_with("c10d::recv");
      const bool is_written = !role.starts_with("input") && !only_sends;
      arguments_[i] = map_tensors(arguments_[i], [&](const at::Tensor& tensor) {
        const at::Tensor host = staging_->stand_in_for(tensor, is_read, is_written);
        const at::Tensor typed = reduces ? host : as_movable(host);
        return flat ? typed.view(-1) : typed;
      });
    }
    staging_->await_inputs();
    op_.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &arguments_);
    return arguments_.back().toCustomClass<c10d::Work>();
  }

  /// Sends input i to rank i, and receives output i from it.
  WorkPointer exchange(at::TensorList outputs, at::TensorList inputs) {
    TORCH_CHECK_VALUE(std::ssize(inputs) == group_->getSize(), name(),
                      " needs an input for each of ", group_->getSize(), " ranks");
    check_parts(inputs, inputs[group_->getRank()]);
    check_parts(outputs, inputs[group_->getRank()]);
    at::Tensor sent = as_movable(staging_->stand_in_for_all(inputs, true, false));
    at::Tensor received = as_movable(staging_->stand_in_for_all(outputs, false, true));
    std::vector<int64_t> sent_lengths = lengths_of(inputs);
    std::vector<int64_t> received_lengths = lengths_of(outputs);
    staging_->await_inputs();
    c10d::AllToAllOptions options;
    options.timeout = timeout();
    return group_->getBackend(c10::kCPU)->alltoall_base(received, sent, received_lengths,
                                                        sent_lengths, options);
  }

  const c10::OperatorHandle& op_;
  torch::jit::Stack arguments_;
  c10::intrusive_ptr<c10d::ProcessGroup> group_;
  std::shared_ptr<Staging> staging_;
};

template <WorkPointer (Collective::*kStart)()>
void run_staged(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  torch::jit::Stack arguments = torch::jit::pop(*stack, op.schema().arguments().size());
  // An operator returns its work, and some their first argument before it.
  if (op.schema().returns().size() == 2) {
    stack->push_back(arguments.front());
  }
  Collective collective(op, std::move(arguments));
  stack->emplace_back(
      WorkPointer(c10::make_intrusive<StagedWork>((collective.*kStart)(), collective.staging())));
}

template <WorkPointer (Collective::*kStart)()>
void serve(torch::Library& library, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&run_staged<kStart>>());
  }
}

struct IgnoreWarnings final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// PyTorch's own kernels would hand device memory to Gloo. It warns when they are replaced.
TORCH_LIBRARY_IMPL(c10d, PrivateUse1, library) {
  IgnoreWarnings ignore;
  const c10::WarningUtils::WarningHandlerGuard quiet(&ignore);
  serve<&Collective::as_it_is>(
      library,
      {"allgather_coalesced_", "allreduce_", "allreduce_coalesced_", "alltoall_base_", "barrier",
       "broadcast_", "gather_", "recv_", "recv_any_source_", "reduce_", "scatter_", "send"});
  serve<&Collective::flattened>(library, {"_allgather_base_", "allgather_into_tensor_coalesced_",
                                          "reduce_scatter_tensor_coalesced_"});
  serve<&Collective::all_gather>(library, {"allgather_"});
  serve<&Collective::all_to_all>(library, {"alltoall_"});
  serve<&Collective::reduce_scatter>(library, {"_reduce_scatter_base_", "reduce_scatter_"});
}

}  // namespace
}  // namespace torch_vk::ops
