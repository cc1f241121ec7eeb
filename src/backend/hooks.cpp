#include <ATen/detail/PrivateUse1HooksInterface.h>

#include "backend/allocator.h"
#include "backend/generator.h"
#include "backend/pinned_allocator.h"
#include "kernel/current_device.h"

namespace torch_vk {
namespace {

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return deviceCount() > 0; }
  c10::DeviceIndex deviceCount() const override {
    return static_cast<c10::DeviceIndex>(gpu::device_count());
  }
  c10::DeviceIndex getCurrentDevice() const override { return current_index(); }
  bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return gpu::opened_device(index_or_current(index)) != nullptr;
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(index);
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    gpu::capabilities(index_or_current(index));  // throws if there is no such device
    return new_generator(index);
  }

  at::Device getDeviceFromPtr(void* pointer) const override {
    const auto address = reinterpret_cast<gpu::Address>(pointer);
    TORCH_CHECK(gpu::is_device_address(address), "The pointer is not to vk memory");
    return vk_device(static_cast<c10::DeviceIndex>(gpu::device_of(address)));
  }
  bool isPinnedPtr(const void* pointer) const override { return pinning_device(pointer) >= 0; }
  at::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator(); }
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

[[maybe_unused]] const bool registered = (at::RegisterPrivateUse1HooksInterface(new Hooks), true);

}  // namespace
}  // namespace torch_vk
