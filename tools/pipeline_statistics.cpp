// Compiles the SPIR-V on standard input for the first Vulkan device, and prints the driver's
// statistics, one "name: number" a line. tools/check_mesa.py runs it.

#include <cstring>
#include <iostream>
#include <iterator>
#include <vector>

#include "gpu/adapter.h"
#include "gpu/instance.h"

namespace {

/// With every feature that it has, so that a kernel's needs are the only question.
vk::Device open_device(const torch_vk::gpu::Adapter& adapter) {
  auto features =
      adapter.physical()
          .getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
                        vk::PhysicalDeviceVulkan12Features, vk::PhysicalDeviceVulkan13Features,
                        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR>();
  features.get().features.robustBufferAccess = vk::False;
  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue{.queueCount = 1, .pQueuePriorities = &priority};
  const char* extension = vk::KHRPipelineExecutablePropertiesExtensionName;
  return adapter.physical().createDevice({.pNext = &features.get(),
                                          .queueCreateInfoCount = 1,
                                          .pQueueCreateInfos = &queue,
                                          .enabledExtensionCount = 1,
                                          .ppEnabledExtensionNames = &extension});
}

void print_statistics(const torch_vk::gpu::Adapter& adapter, const std::vector<uint32_t>& spirv) {
  const vk::Device device = open_device(adapter);
  const vk::PushConstantRange arguments{vk::ShaderStageFlagBits::eCompute, 0, 256};
  const vk::ComputePipelineCreateInfo description{
      .flags = vk::PipelineCreateFlagBits::eCaptureStatisticsKHR,
      .stage = {.stage = vk::ShaderStageFlagBits::eCompute,
                .module = device.createShaderModule(
                    {.codeSize = spirv.size() * sizeof(uint32_t), .pCode = spirv.data()}),
                .pName = "main"},
      .layout = device.createPipelineLayout(
          {.pushConstantRangeCount = 1, .pPushConstantRanges = &arguments})};
  const vk::Pipeline pipeline = device.createComputePipeline({}, description).value;
  for (const auto& each : device.getPipelineExecutableStatisticsKHR({.pipeline = pipeline})) {
    if (each.format == vk::PipelineExecutableStatisticFormatKHR::eUint64) {
      std::cout << each.name.data() << ": " << each.value.u64 << '\n';
    }
  }
}

}  // namespace

int main() try {
  const std::string bytes(std::istreambuf_iterator<char>(std::cin), {});
  std::vector<uint32_t> spirv(bytes.size() / sizeof(uint32_t));
  std::memcpy(spirv.data(), bytes.data(), spirv.size() * sizeof(uint32_t));
  const torch_vk::gpu::Instance instance = torch_vk::gpu::create_instance();
  std::string rejected;
  print_statistics(torch_vk::gpu::choose_adapters(*instance.handle, rejected).front(), spirv);
  std::cout.flush();
  std::_Exit(0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
