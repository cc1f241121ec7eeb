// Devices, streams and events. A device's streams are names for its one ordered queue.

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <array>
#include <atomic>
#include <utility>

#include "backend/autograd_threads.h"
#include "backend/torch_versions.h"
#include "kernel/current_device.h"
#include "kernel/dtypes.h"
#include "kernel/fault.h"
#include "kernel/recorder.h"

namespace torch_vk {
namespace {

struct Event {
  c10::DeviceIndex device;
  gpu::Position position = 0;
  gpu::Timer* timer = nullptr;
};

thread_local std::array<c10::StreamId, gpu::kMaxDevices> current_streams{};
std::atomic<c10::StreamId> last_stream{0};

c10::DeviceIndex checked_index(c10::Device device) {
  const c10::DeviceIndex index = index_or_current(device.index());
  gpu::capabilities(index);  // throws if there is no such device
  return index;
}

c10::Stream stream_on(c10::Device device, c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, vk_device(checked_index(device)), id);
}

/// A program that learns that work is done must also learn that it failed.
bool query_position(gpu::Device& device, gpu::Position position) {
  refuse_in_capture("asking whether work is done");
  if (!device.reached(position)) {
    device.flush();
    return false;
  }
  raise_untold_fault(device, position);
  return true;
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kPrivateUse1; }

  c10::DeviceIndex deviceCount() const noexcept override {
    return static_cast<c10::DeviceIndex>(gpu::device_count());
  }
  c10::Device getDevice() const override { return vk_device(current_index()); }
  void setDevice(c10::Device device) const override { current_index() = checked_index(device); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_index() = index_or_current(device.index());
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    return vk_device(std::exchange(current_index(), checked_index(device)));
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    synchronize(gpu::device(index_or_current(index)));
  }

  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    checked_index(device);
    c10::DeviceCapability result;
    result.capability_data.capability_bits = 0;
    for (size_t dtype = 0; dtype < c10::NUMBER_OF_DEVICE_CAPABILITIES; ++dtype) {
      if (is_computable(static_cast<c10::ScalarType>(dtype))) {
        result.capability_data.capability_bits |= uint64_t{1} << dtype;
      }
    }
    return result;
  }

  c10::Stream getStream(c10::Device device) const override {
    return stream_on(device, current_streams[checked_index(device)]);
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return stream_on(device, 0); }
  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return stream_on(device, ++last_stream);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*high_priority*/) const override {
    return getNewStream(device, 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::DeviceIndex index = checked_index(stream.device());
    note_autograd_thread(index);  // which selects a stream for each step of a backward pass
    c10::StreamId& current = current_streams[index];
    return stream_on(stream.device(), std::exchange(current, stream.id()));
  }
  bool queryStream(const c10::Stream& stream) const override {
    gpu::Device& device = gpu::device(stream.device_index());
    return query_position(device, device.flush());
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    synchronizeDevice(stream.device_index());
  }

#if TORCH_VK_HAS_GRAPH_INTERFACE
  bool isStreamCapturing(const c10::Stream& /*stream*/) const override {
    return current_recorder() != nullptr;
  }
#endif

  void record(void** handle, const c10::Stream& stream, c10::DeviceIndex event_device,
              c10::EventFlag flag) const override {
    TORCH_CHECK(event_device == -1 || event_device == stream.device_index(), "Event device index ",
                +event_device, " does not match recording stream's device index ",
                +stream.device_index());
    gpu::Device& device = gpu::device(stream.device_index());
    if (*handle == nullptr) {
      const bool timed = asks_for_timing(flag);
      *handle = new Event{stream.device_index(), 0, timed ? device.acquire_timer() : nullptr};
    }
    Event& event = *static_cast<Event*>(*handle);
    if (event.timer != nullptr) {
      refuse_in_capture("a timed event");
      device.stamp(event.timer);
    }
    // Autograd records many events that nobody waits for, so only timed ones end the batch.
    event.position = event.timer != nullptr ? device.flush() : device.end();
  }

  void destroyEvent(void* handle, c10::DeviceIndex /*index*/) const noexcept override {
    const std::unique_ptr<Event> event(static_cast<Event*>(handle));
    if (event && event->timer != nullptr) {
      if (gpu::Device* device = gpu::opened_device(event->device)) {
        device->release_timer(event->timer);
      }
    }
  }

  bool queryEvent(void* handle) const override {
    const auto* event = static_cast<const Event*>(handle);
    return event == nullptr || query_position(gpu::device(event->device), event->position);
  }

  void synchronizeEvent(void* handle) const override {
    if (const auto* event = static_cast<const Event*>(handle)) {
      refuse_in_capture("a wait for the device");
      gpu::Device& device = gpu::device(event->device);
      device.flush_and_wait(event->position);
      raise_untold_fault(device, event->position);
    }
  }

  void block(void* handle, const c10::Stream& stream) const override {
    const auto* event = static_cast<const Event*>(handle);
    if (event != nullptr && event->device != stream.device_index()) {
      gpu::device(event->device).flush_and_wait(event->position);
    }
  }

  double elapsedTime(void* start_handle, void* end_handle,
                     c10::DeviceIndex /*index*/) const override {
    const auto* start = static_cast<const Event*>(start_handle);
    const auto* end = static_cast<const Event*>(end_handle);
    TORCH_CHECK(start && end && start->timer && end->timer && start->device == end->device,
                "Both events must be recorded on one device, with enable_timing=True");
    synchronizeEvent(start_handle);
    synchronizeEvent(end_handle);
    return gpu::device(start->device).milliseconds_between(start->timer, end->timer);
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

}  // namespace
}  // namespace torch_vk
