#include "backend/recording.h"

#include <c10/core/AutogradState.h>
#include <c10/core/DeviceGuard.h>

#include "backend/allocator.h"
#include "backend/generator.h"
#include "gpu/fault_tracker.h"
#include "kernel/current_device.h"

namespace torch_vk {
namespace {

gpu::Address storage_address(const at::Tensor& tensor) {
  return reinterpret_cast<gpu::Address>(tensor.storage().data());
}

c10::Storage allocate_storage(int64_t bytes) {
  return {c10::Storage::use_byte_size_t(), bytes, c10::GetAllocator(c10::kPrivateUse1),
          /*resizable=*/true};
}

}  // namespace

Recording::Layout::Layout(const at::Tensor& tensor)
    : sizes(tensor.sizes()),
      strides(tensor.strides()),
      offset(tensor.storage_offset()),
      dtype(tensor.scalar_type()),
      conjugate(tensor.is_conj()),
      negative(tensor.is_neg()) {}

bool Recording::Layout::describes(const at::Tensor& tensor) const {
  return tensor.sizes() == sizes && tensor.strides() == strides && tensor.scalar_type() == dtype &&
         tensor.is_conj() == conjugate && tensor.is_neg() == negative;
}

Recording::Recording()
    : device_(current_index()),
      had_autograd_threads_(c10::AutogradState::get_tls_state().get_multithreading_enabled()) {}

std::shared_ptr<Recording> Recording::begin() {
  refuse_in_capture("another capture");
  current_device();
  default_generator(-1);  // Its first seed is not for a replay to set.
  std::shared_ptr<Recording> recording(new Recording);
  recording->self_ = recording;
  // Only this thread's work is seen.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  current_recorder() = recording.get();
  return recording;
}

Recording::~Recording() {
  gpu::Device* device = gpu::opened_device(device_);
  for (const Buffer& buffer : buffers_) {
    if (buffer.is_kept && device != nullptr) {
      device->allocator().let_go(buffer.start);
    }
  }
}

size_t Recording::buffer_at(gpu::Address address) {
  if (const auto after = live_.upper_bound(address); after != live_.begin()) {
    if (const size_t buffer = std::prev(after)->second; address < buffers_[buffer].end) {
      return buffer;
    }
  }
  TORCH_CHECK(gpu::device_of(address) == device_, "A graph for ", vk_device(device_),
              " cannot capture work on vk:", gpu::device_of(address));
  const auto [start, bytes] = gpu::device(device_).allocator().keep(address);
  buffers_.push_back({start, start + bytes});
  return live_[start] = buffers_.size() - 1;
}

void Recording::let_move(size_t buffer) {
  if (std::exchange(buffers_[buffer].is_kept, false)) {
    gpu::device(device_).allocator().let_go(buffers_[buffer].start);
  }
}

void Recording::record(Addresses addresses, Step step) {
  Entry entry{Entry::Kind::Run, {}, std::move(step)};
  for (const gpu::Address address : addresses) {
    entry.places.push_back({buffer_at(address), address});
  }
  entries_.push_back(std::move(entry));
}

void Recording::note_allocation(gpu::Address pointer, size_t bytes) {
  if (gpu::device_of(pointer) == device_) {
    const size_t buffer = buffer_at(pointer);
    buffers_[buffer].pointer = pointer;
    buffers_[buffer].bytes = bytes;
    entries_.push_back({Entry::Kind::Allocate, {{buffer, pointer}}, {}});
  }
}

bool Recording::has_allocated(gpu::Address pointer) const {
  const auto after = live_.upper_bound(pointer);
  return after != live_.begin() && buffers_[std::prev(after)->second].pointer == pointer;
}

void Recording::note_free(gpu::Address pointer) {
  if (has_allocated(pointer)) {
    const size_t buffer = buffer_at(pointer);
    live_.erase(buffers_[buffer].start);
    let_move(buffer);
    entries_.push_back({Entry::Kind::Free, {{buffer, pointer}}, {}});
  }
}

Recording::Layout Recording::layout_of(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.device() == vk_device(device_), "A graph for ", vk_device(device_),
              " cannot take or give a tensor on ", tensor.device());
  TORCH_CHECK(!tensor._is_zerotensor(), "A graph cannot take or give a tensor without memory");
  Layout layout(tensor);
  if (const gpu::Address address = storage_address(tensor); address != 0) {
    layout.place = {buffer_at(address), address};
  }
  return layout;
}

void Recording::finish(at::TensorList inputs, at::TensorList outputs) {
  TORCH_CHECK(current() == this, "Only the thread that has begun a capture can end it, once");
  const std::shared_ptr<Recording> self = std::move(self_);
  current_recorder() = nullptr;
  c10::AutogradState::get_tls_state().set_multithreading_enabled(had_autograd_threads_);
  std::ranges::transform(inputs, std::back_inserter(inputs_),
                         [&](const at::Tensor& tensor) { return layout_of(tensor); });
  for (const at::Tensor& tensor : outputs) {
    Layout& output = outputs_.emplace_back(layout_of(tensor));
    for (size_t i = 0; i < inputs.size() && !output.is_input; ++i) {
      if (tensor.is_alias_of(inputs[i])) {
        output.input = i;
        output.is_input = tensor.is_same(inputs[i]);
      }
    }
    if (output.input == kNone && !has_allocated(output.place.address)) {
      output.storage = tensor.storage();
    }
  }
  for (const Layout& layout : inputs_) {
    if (layout.place.buffer != kNone) {
      let_move(layout.place.buffer);
    }
  }
  for (const Layout& layout : outputs_) {
    if (layout.input == kNone && !layout.storage) {
      let_move(layout.place.buffer);
    }
  }
  live_.clear();
}

/// The memory of one replay.
struct Recording::Replay {
  explicit Replay(const Recording& recording)
      : recording(recording),
        moves(recording.buffers_.size()),
        storages(recording.buffers_.size()) {}

  const Recording& recording;
  /// How far each buffer has moved.
  std::vector<std::optional<uint64_t>> moves;
  std::vector<c10::Storage> storages;

  bool take_input(const Layout& layout, const at::Tensor& tensor) {
    if (tensor.device() != vk_device(recording.device_) || !layout.describes(tensor)) {
      return false;
    }
    if (layout.place.buffer == kNone) {
      return true;
    }
    // Kernels were chosen for an alignment, and inputs that shared memory must do so again.
    constexpr uint64_t kWidestVector = 64;
    const uint64_t move = storage_address(tensor) - layout.place.address +
                          (tensor.storage_offset() - layout.offset) * tensor.itemsize();
    std::optional<uint64_t>& known = moves[layout.place.buffer];
    known = known.value_or(move);
    return storage_address(tensor) != 0 && move % kWidestVector == 0 && known == move;
  }

  void allocate(size_t number) {
    const Buffer& buffer = recording.buffers_[number];
    if (buffer.is_kept) {
      // It starts as new memory does, whatever has failed in an earlier replay.
      run_or_record({{buffer.pointer}}, [bytes = buffer.bytes](Addresses at) {
        current_device().faults().forget(at[0], at[0] + bytes);
      });
      return;
    }
    storages[number] = allocate_storage(static_cast<int64_t>(buffer.bytes));
    moves[number] = reinterpret_cast<gpu::Address>(storages[number].data()) - buffer.pointer;
  }

  void run(const Entry& entry) const {
    c10::SmallVector<gpu::Address, 16> addresses;
    for (const Place& place : entry.places) {
      addresses.push_back(place.address + moves[place.buffer].value_or(0));
    }
    run_or_record({addresses.data(), addresses.size()}, entry.step);
  }

  at::Tensor output(const Layout& layout, at::TensorList inputs) const {
    if (layout.is_input) {
      return inputs[layout.input];
    }
    c10::Storage storage = layout.input != kNone ? inputs[layout.input].storage()
                           : layout.storage      ? layout.storage
                                                 : storages[layout.place.buffer];
    at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
        std::move(storage), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
        c10::scalarTypeToTypeMeta(layout.dtype));
    int64_t offset = layout.offset;
    if (layout.input != kNone) {  // The input may lie elsewhere in its storage than it did.
      const at::Tensor& input = inputs[layout.input];
      offset += (input.storage_offset() - recording.inputs_[layout.input].offset) *
                input.element_size() / tensor.element_size();
    }
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(layout.sizes, layout.strides, offset);
    tensor._set_conj(layout.conjugate);
    tensor._set_neg(layout.negative);
    return tensor;
  }
};

std::optional<std::vector<at::Tensor>> Recording::replay(at::TensorList inputs) const {
  Replay replay(*this);
  if (!std::ranges::equal(inputs_, inputs, [&](const Layout& layout, const at::Tensor& tensor) {
        return replay.take_input(layout, tensor);
      })) {
    return std::nullopt;
  }
  const c10::DeviceGuard guard(vk_device(device_));
  for (const Entry& entry : entries_) {
    switch (entry.kind) {
      case Entry::Kind::Allocate:
        replay.allocate(entry.places[0].buffer);
        break;
      case Entry::Kind::Free:
        replay.storages[entry.places[0].buffer] = {};
        break;
      case Entry::Kind::Run:
        replay.run(entry);
        break;
    }
  }
  std::vector<at::Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (const Layout& layout : outputs_) {
    outputs.push_back(replay.output(layout, inputs));
  }
  return outputs;
}

}  // namespace torch_vk
