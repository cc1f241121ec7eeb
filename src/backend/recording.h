#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/recorder.h"

namespace torch_vk {

/// The work of a capture, for one device. A replay takes the same road to the queue as an operator
/// does, so barriers, late errors and profiles need nothing new.
///
/// Memory is known by allocation, and may move. A replay allocates its own temporaries, so they
/// take no memory in between. All else that it touches is kept for as long as the recording lives.
class Recording final : public Recorder {
 public:
  /// Starts to record the calling thread's work on its current device.
  static std::shared_ptr<Recording> begin();
  ~Recording() override;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// The calling thread's, or null.
  static Recording* current() { return static_cast<Recording*>(current_recorder()); }

  void record(Addresses addresses, Step step) override;
  void note_allocation(gpu::Address pointer, size_t bytes);
  /// Precedes the call that frees it.
  void note_free(gpu::Address pointer);
  bool has_allocated(gpu::Address pointer) const;

  /// Ends the capture. Each replay will be given other `inputs`, and allocate its own `outputs`.
  void finish(at::TensorList inputs = {}, at::TensorList outputs = {});
  /// Gives the outputs. It does nothing if the inputs are not laid out as the captured ones were.
  std::optional<std::vector<at::Tensor>> replay(at::TensorList inputs = {}) const;

 private:
  static constexpr size_t kNone = SIZE_MAX;

  /// An allocation, as it was during the capture.
  struct Buffer {
    gpu::Address start;
    gpu::Address end;
    /// What the allocator gave a tensor for so many bytes, if the capture asked for it.
    gpu::Address pointer = 0;
    size_t bytes = 0;
    /// If not, it moves.
    bool is_kept = true;
  };

  struct Place {
    size_t buffer;
    gpu::Address address;
  };

  struct Entry {
    enum class Kind : uint8_t { Allocate, Free, Run };

    Kind kind;
    std::vector<Place> places;
    Step step;
  };

  /// An input or an output.
  struct Layout {
    explicit Layout(const at::Tensor& tensor);
    bool describes(const at::Tensor& tensor) const;

    at::DimVector sizes;
    at::DimVector strides;
    int64_t offset;
    at::ScalarType dtype;
    bool conjugate;
    bool negative;
    /// Of its storage.
    Place place{kNone, 0};
    /// For an output: the input that has its storage, and whether it is that very tensor.
    size_t input = kNone;
    bool is_input = false;
    /// For an output in kept memory.
    c10::Storage storage;
  };

  struct Replay;

  Recording();
  size_t buffer_at(gpu::Address address);
  Layout layout_of(const at::Tensor& tensor);
  void let_move(size_t buffer);

  c10::DeviceIndex device_;
  bool had_autograd_threads_;
  /// During the capture, so that no other thread can destroy it.
  std::shared_ptr<Recording> self_;
  std::vector<Buffer> buffers_;
  /// By their start: those that exist at this point of the capture.
  std::map<gpu::Address, size_t> live_;
  std::vector<Entry> entries_;
  std::vector<Layout> inputs_;
  std::vector<Layout> outputs_;
};

}  // namespace torch_vk
