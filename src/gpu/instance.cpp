#include "gpu/instance.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <iostream>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/environment.h"
#include "gpu/error.h"
#include "gpu/system.h"

VULKAN_HPP_DEFAULT_DISPATCH_LOADER_DYNAMIC_STORAGE

namespace torch_vk::gpu {
namespace {

#ifdef __APPLE__
// MoltenVK also works without a loader. Homebrew's folders are not among those that dlopen tries.
constexpr std::array kLibraries{"libvulkan.1.dylib", "libMoltenVK.dylib"};
constexpr std::array kFolders{"", "/opt/homebrew/lib/", "/usr/local/lib/"};
constexpr const char* kLoaderAdvice = "Install it with 'brew install vulkan-loader molten-vk'.";
constexpr const char* kDriverAdvice = "Install one with 'brew install molten-vk'.";
#elif defined(_WIN32)
constexpr std::array kLibraries{"vulkan-1.dll"};
constexpr std::array kFolders{""};
constexpr const char* kLoaderAdvice = "Install the latest driver from your GPU's maker.";
constexpr const char* kDriverAdvice = kLoaderAdvice;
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

/// MoltenVK and Metal read these when they are loaded. The user's own settings win.
void configure_moltenvk() {
#ifdef __APPLE__
  set_default_variable("MVK_CONFIG_FAST_MATH_ENABLED", "0");  // 1.3.0 would lose NaN
  set_default_variable("MVK_CONFIG_LOG_LEVEL", "1");          // errors only
  set_default_variable("AGX_RELAX_CDM_CTXSTORE_TIMEOUT", "1");
#endif
}

bool validates() { return environment("TORCH_VK_VALIDATE") == "1"; }

/// In the order in which to try them.
std::vector<std::string> loader_candidates() {
  std::vector<std::string> libraries;
  // The wheel for macOS brings its own, which takes no layers and no other driver.
  if (!validates() && environment("VK_DRIVER_FILES").empty()) {
    libraries.push_back((own_folder() / "libMoltenVK.dylib").string());
  }
  std::vector<std::string> folders(kFolders.begin(), kFolders.end());
  for (const char* variable : {"VULKAN_SDK", "CONDA_PREFIX", "HOMEBREW_PREFIX"}) {
    if (const std::string_view prefix = environment(variable); !prefix.empty()) {
      folders.push_back(std::string(prefix) + "/lib/");
    }
  }
  for (const char* name : kLibraries) {
    for (const std::string& folder : folders) {
      libraries.push_back(folder + name);
    }
  }
  return libraries;
}

bool loader_offers(std::string_view extension) {
  return std::ranges::any_of(vk::enumerateInstanceExtensionProperties(), [&](const auto& offered) {
    return extension == offered.extensionName.data();
  });
}

/// Of the loader that the dispatcher has.
Instance instance_with_devices() {
  vk::InstanceCreateFlags flags;
  std::vector<const char*> layers;
  std::vector<const char*> extensions;
  if (loader_offers(vk::KHRPortabilityEnumerationExtensionName)) {  // or MoltenVK stays hidden
    extensions.push_back(vk::KHRPortabilityEnumerationExtensionName);
    flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
  }
  const bool validate = validates();
  if (validate) {
    layers.push_back("VK_LAYER_KHRONOS_validation");
    extensions.push_back(vk::EXTDebugUtilsExtensionName);
  }
  const vk::ApplicationInfo application{.pEngineName = "torch-vk", .apiVersion = vk::ApiVersion13};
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
  if (instance.handle->enumeratePhysicalDevices().empty()) {
    throw Error("it offers no device");
  }
  return instance;
}

}  // namespace

Instance create_instance() {
  configure_moltenvk();
  std::set<void*> tried;
  std::string failures;
  // One loader need not know the drivers that another does.
  for (const std::string& library : loader_candidates()) {
    void* entry = load_function(library, "vkGetInstanceProcAddr");
    if (entry == nullptr || !tried.insert(entry).second) {
      continue;
    }
    VULKAN_HPP_DEFAULT_DISPATCHER = {};
    VULKAN_HPP_DEFAULT_DISPATCHER.init(reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry));
    try {
      return instance_with_devices();
    } catch (const vk::LayerNotPresentError&) {
      throw Error(
          "TORCH_VK_VALIDATE=1 needs the Khronos layer. Install 'vulkan-validation-layers'.");
    } catch (const std::exception& error) {
      failures += (failures.empty() ? "" : "; ") + library + ": " + error.what();
    }
  }
  if (tried.empty()) {
    throw Error(std::string("the Vulkan loader (") + kLibraries[0] + ") was not found. " +
                kLoaderAdvice);
  }
  throw Error("no Vulkan driver works (" + failures + "). " + kDriverAdvice);
}

uint64_t count_validation_messages() { return validation_messages; }

}  // namespace torch_vk::gpu
