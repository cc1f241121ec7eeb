#include "gpu/instance.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/environment.h"
#include "gpu/error.h"

VULKAN_HPP_DEFAULT_DISPATCH_LOADER_DYNAMIC_STORAGE

namespace torch_vk::gpu {
namespace {

#ifdef __APPLE__
// MoltenVK also works without a loader. Homebrew's folders are not among those that dlopen tries.
constexpr std::array kLibraries{"libvulkan.1.dylib", "libMoltenVK.dylib"};
constexpr std::array kFolders{"", "/opt/homebrew/lib/", "/usr/local/lib/"};
constexpr const char* kLoaderAdvice = "Install it with 'brew install vulkan-loader molten-vk'.";
constexpr const char* kDriverAdvice = "Install one with 'brew install molten-vk'.";
#else
constexpr std::array kLibraries{"libvulkan.so.1"};
constexpr std::array kFolders{""};
constexpr const char* kLoaderAdvice =
    "Install it: 'libvulkan1' on Debian and Ubuntu, 'vulkan-loader' on Fedora, "
    "'libvulkan-loader' on conda-forge.";
constexpr const char* kDriverAdvice =
    "Install your GPU's driver (NVIDIA's own, or 'mesa-vulkan-drivers' for AMD and Intel) or, "
    "without a GPU, 'mesa-lavapipe' from conda-forge.";
#endif

std::atomic<uint64_t> validation_messages{0};

vk::Bool32 print_validation_message(vk::DebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                    vk::DebugUtilsMessageTypeFlagsEXT /*type*/,
                                    const vk::DebugUtilsMessengerCallbackDataEXT* data,
                                    void* /*user_data*/) {
  ++validation_messages;
  std::cerr << "Vulkan validation: " << data->pMessage << '\n';
  return vk::False;
}

vk::UniqueDebugUtilsMessengerEXT listen_to_validation(vk::Instance instance) {
  using Severity = vk::DebugUtilsMessageSeverityFlagBitsEXT;
  using Type = vk::DebugUtilsMessageTypeFlagBitsEXT;
  return instance.createDebugUtilsMessengerEXTUnique({
      .messageSeverity = Severity::eWarning | Severity::eError,
      .messageType = Type::eValidation | Type::ePerformance,
      .pfnUserCallback = print_validation_message,
  });
}

/// MoltenVK reads these when it is loaded. The user's own settings win.
void configure_moltenvk() {
#ifdef __APPLE__
  setenv("MVK_CONFIG_FAST_MATH_ENABLED", "0", /*overwrite=*/0);  // 1.3.0 would lose NaN
  setenv("MVK_CONFIG_LOG_LEVEL", "1", /*overwrite=*/0);          // errors only
#endif
}

void open_loader() {
  std::vector<std::string> folders(kFolders.begin(), kFolders.end());
  for (const char* variable : {"VULKAN_SDK", "CONDA_PREFIX", "HOMEBREW_PREFIX"}) {
    if (const std::string_view prefix = environment(variable); !prefix.empty()) {
      folders.push_back(std::string(prefix) + "/lib/");
    }
  }
  for (const char* name : kLibraries) {
    for (const std::string& folder : folders) {
      void* library = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (void* entry = library != nullptr ? dlsym(library, "vkGetInstanceProcAddr") : nullptr) {
        VULKAN_HPP_DEFAULT_DISPATCHER.init(reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry));
        return;
      }
    }
  }
  throw Error(std::string("the Vulkan loader (") + kLibraries[0] + ") was not found. " +
              kLoaderAdvice);
}

bool loader_offers(std::string_view extension) {
  return std::ranges::any_of(vk::enumerateInstanceExtensionProperties(), [&](const auto& offered) {
    return extension == offered.extensionName.data();
  });
}

}  // namespace

Instance create_instance() {
  configure_moltenvk();
  open_loader();
  vk::InstanceCreateFlags flags;
  std::vector<const char*> layers;
  std::vector<const char*> extensions;
  if (loader_offers(vk::KHRPortabilityEnumerationExtensionName)) {  // or MoltenVK stays hidden
    extensions.push_back(vk::KHRPortabilityEnumerationExtensionName);
    flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
  }
  const bool validate = environment("TORCH_VK_VALIDATE") == "1";
  if (validate) {
    layers.push_back("VK_LAYER_KHRONOS_validation");
    extensions.push_back(vk::EXTDebugUtilsExtensionName);
  }
  const vk::ApplicationInfo application{.pEngineName = "torch-vk", .apiVersion = vk::ApiVersion13};
  try {
    Instance instance;
    instance.handle = vk::createInstanceUnique({
        .flags = flags,
        .pApplicationInfo = &application,
        .enabledLayerCount = static_cast<uint32_t>(layers.size()),
        .ppEnabledLayerNames = layers.data(),
        .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
        .ppEnabledExtensionNames = extensions.data(),
    });
    VULKAN_HPP_DEFAULT_DISPATCHER.init(*instance.handle);
    if (validate) {
      instance.validation = listen_to_validation(*instance.handle);
    }
    if (!instance.handle->enumeratePhysicalDevices().empty()) {
      return instance;
    }
  } catch (const vk::LayerNotPresentError&) {
    throw Error("TORCH_VK_VALIDATE=1 needs the Khronos layer. Install 'vulkan-validation-layers'.");
  } catch (const vk::SystemError& error) {
    throw Error(std::string("no Vulkan driver works (") + error.what() + "). " + kDriverAdvice);
  }
  throw Error(std::string("no Vulkan driver offers a device. ") + kDriverAdvice);
}

uint64_t count_validation_messages() { return validation_messages; }

}  // namespace torch_vk::gpu
