#include "gpu/adapter.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "gpu/address.h"
#include "gpu/profile.h"

namespace torch_vk::gpu {
namespace {

constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";
constexpr uint32_t kMaxPushConstantBytes = 256;
constexpr uint32_t kRequiredWorkgroupSize = 256;

/// Some drivers advertise cooperative matrices that the hardware lacks, or compute them wrongly.
bool has_trusted_matrix_units(vk::DriverId driver) {
  return driver == vk::DriverId::eNvidiaProprietary || driver == vk::DriverId::eMesaRadv ||
         driver == vk::DriverId::eMesaLlvmpipe;
}

}  // namespace

template <typename Features>
Features Adapter::features() const {
  return physical_.getFeatures2<vk::PhysicalDeviceFeatures2, Features>().template get<Features>();
}

template <typename Properties>
Properties Adapter::properties() const {
  return physical_.getProperties2<vk::PhysicalDeviceProperties2, Properties>()
      .template get<Properties>();
}

Adapter::Adapter(vk::PhysicalDevice physical)
    : physical_(physical), basics_(physical.getProperties()) {
  for (const auto& extension : physical.enumerateDeviceExtensionProperties()) {
    extensions_.insert(extension.extensionName.data());
  }
  capabilities_.name = basics_.deviceName.data();
  capabilities_.software = basics_.deviceType == vk::PhysicalDeviceType::eCpu;
  capabilities_.tuned_for_software = capabilities_.software;
  capabilities_.unified_memory = basics_.deviceType != vk::PhysicalDeviceType::eDiscreteGpu;
  defect_ = find_defect();
  if (defect_.empty()) {
    read_limits();
    count_compute_units();
    read_heaps();
    read_subgroups();
    read_arithmetic();
    read_matrix_units();
    choose_queue();
    apply_profile(capabilities_);
  }
}

std::string Adapter::find_defect() const {
  if (basics_.apiVersion < vk::ApiVersion12) {
    return "its driver is older than Vulkan 1.2; update the driver";
  }
  if (properties<vk::PhysicalDeviceVulkan12Properties>().driverID == vk::DriverId::eMesaLlvmpipe &&
      basics_.apiVersion < vk::ApiVersion14) {
    return "lavapipe before Mesa 25 silently cuts long loops; install 'mesa-lavapipe' from "
           "conda-forge";
  }
  const auto core = physical_.getFeatures();
  const auto v11 = features<vk::PhysicalDeviceVulkan11Features>();
  const auto v12 = features<vk::PhysicalDeviceVulkan12Features>();
  const std::initializer_list<std::pair<const char*, vk::Bool32>> required = {
      {"shaderInt8", v12.shaderInt8},
      {"shaderInt16", core.shaderInt16},
      {"shaderInt64", core.shaderInt64},
      {"storageBuffer8BitAccess", v12.storageBuffer8BitAccess},
      {"storageBuffer16BitAccess", v11.storageBuffer16BitAccess},
      {"scalarBlockLayout", v12.scalarBlockLayout},
      {"bufferDeviceAddress", v12.bufferDeviceAddress},
      {"timelineSemaphore", v12.timelineSemaphore},
      {"workgroups of 256",
       basics_.limits.maxComputeWorkGroupInvocations >= kRequiredWorkgroupSize},
  };
  for (const auto& [name, present] : required) {
    if (present == vk::False) {
      return std::string("its driver lacks ") + name + "; update the driver";
    }
  }
  return {};
}

void Adapter::read_limits() {
  const auto v11 = properties<vk::PhysicalDeviceVulkan11Properties>();
  const auto v12 = properties<vk::PhysicalDeviceVulkan12Properties>();
  capabilities_.driver = std::string(v12.driverName.data()) + " " + v12.driverInfo.data();
  driver_ = v12.driverID;
  // In these versions all dispatches share one serial encoder of Metal's.
  const std::string_view version = v12.driverInfo.data();
  runs_dispatches_in_turn_ =
      is_moltenvk() && (version.starts_with("1.3.") || version.starts_with("1.4."));
  capabilities_.shared_memory_bytes = basics_.limits.maxComputeSharedMemorySize;
  capabilities_.max_workgroup_size = std::min(basics_.limits.maxComputeWorkGroupInvocations,
                                              basics_.limits.maxComputeWorkGroupSize[0]);
  capabilities_.push_constant_bytes =
      std::min(basics_.limits.maxPushConstantsSize, kMaxPushConstantBytes);

  uint64_t largest = v11.maxMemoryAllocationSize;
  if (basics_.apiVersion >= vk::ApiVersion13) {
    const uint64_t buffer = properties<vk::PhysicalDeviceVulkan13Properties>().maxBufferSize;
    // NVIDIA serves allocations far above the limit that it reports.
    largest = driver_ == vk::DriverId::eNvidiaProprietary ? buffer : std::min(largest, buffer);
  }
  capabilities_.max_buffer_bytes = std::min(largest, kMaxBlockBytes / 2);
}

void Adapter::count_compute_units() {
  uint32_t count = 0;
  if (capabilities_.software) {
    count = std::max(1U, std::thread::hardware_concurrency());
  } else if (offers(vk::NVShaderSmBuiltinsExtensionName)) {
    count = properties<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>().shaderSMCount;
  } else if (offers(vk::AMDShaderCoreProperties2ExtensionName)) {
    count = properties<vk::PhysicalDeviceShaderCoreProperties2AMD>().activeComputeUnitCount;
  }
  constexpr uint32_t kMidRangeGpu = 32;
  constexpr uint32_t kSmallGpu = 4;
  capabilities_.compute_units = count > 0 ? count : kMidRangeGpu;
  capabilities_.least_compute_units = count > 0 ? count : kSmallGpu;
}

void Adapter::read_subgroups() {
  const auto v11 = properties<vk::PhysicalDeviceVulkan11Properties>();
  capabilities_.subgroup_size = v11.subgroupSize;
  capabilities_.min_subgroup_size = v11.subgroupSize;
  capabilities_.max_subgroup_size = v11.subgroupSize;
  if (basics_.apiVersion >= vk::ApiVersion13 || offers(vk::EXTSubgroupSizeControlExtensionName)) {
    const auto sizes = properties<vk::PhysicalDeviceSubgroupSizeControlProperties>();
    capabilities_.min_subgroup_size = sizes.minSubgroupSize;
    capabilities_.max_subgroup_size = sizes.maxSubgroupSize;
    capabilities_.full_subgroups =
        features<vk::PhysicalDeviceSubgroupSizeControlFeatures>().computeFullSubgroups;
  }
  using Feature = vk::SubgroupFeatureFlagBits;
  const auto has = [&](Feature feature) {
    return (v11.subgroupSupportedStages & vk::ShaderStageFlagBits::eCompute) &&
           (v11.subgroupSupportedOperations & feature);
  };
  capabilities_.subgroup_operations = {.vote = has(Feature::eVote),
                                       .arithmetic = has(Feature::eArithmetic),
                                       .ballot = has(Feature::eBallot),
                                       .shuffle = has(Feature::eShuffle),
                                       .shuffle_relative = has(Feature::eShuffleRelative),
                                       .clustered = has(Feature::eClustered)};
}

void Adapter::read_arithmetic() {
  const auto v12 = features<vk::PhysicalDeviceVulkan12Features>();
  const auto controls = properties<vk::PhysicalDeviceVulkan12Properties>();
  if (physical_.getFeatures().shaderFloat64 && v12.shaderBufferInt64Atomics) {
    // Vulkan asks only for a float's precision, and Mesa multiplies by the reciprocal.
    const bool divides =
        driver_ == vk::DriverId::eNvidiaProprietary || driver_ == vk::DriverId::eMesaLlvmpipe;
    capabilities_.soft_float64 = divides ? SoftFloat64::None : SoftFloat64::DivisionAndRoot;
  }
  capabilities_.float16_arithmetic = v12.shaderFloat16;
  capabilities_.float32_atomic_add =
      offers(vk::EXTShaderAtomicFloatExtensionName) &&
      features<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>().shaderBufferFloat32AtomicAdd;
  capabilities_.float32_preserves_nan = controls.shaderSignedZeroInfNanPreserveFloat32;
  capabilities_.float64_preserves_nan =
      capabilities_.has_float64() && controls.shaderSignedZeroInfNanPreserveFloat64;
  const bool is_independent =
      controls.roundingModeIndependence == vk::ShaderFloatControlsIndependence::eAll;
  // These two keep subnormals of 16 bits unasked.
  const bool can_tie = (is_moltenvk() || driver_ == vk::DriverId::eMesaRadv) &&
                       controls.shaderRoundingModeRTEFloat32 &&
                       (controls.shaderRoundingModeRTEFloat64 || !capabilities_.has_float64());
  if (v12.shaderFloat16 && controls.shaderRoundingModeRTEFloat16 && (is_independent || can_tie)) {
    capabilities_.float16_rounding =
        is_independent ? Float16Rounding::OwnMode : Float16Rounding::SharedMode;
  }
}

void Adapter::read_matrix_units() {
  if (basics_.apiVersion < vk::ApiVersion13 || !offers(vk::KHRCooperativeMatrixExtensionName) ||
      !has_trusted_matrix_units(properties<vk::PhysicalDeviceVulkan12Properties>().driverID) ||
      !features<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>().cooperativeMatrix ||
      !capabilities_.float16_arithmetic || !capabilities_.full_subgroups) {
    return;
  }
  const bool bfloat16 =
      offers(vk::KHRShaderBfloat16ExtensionName) &&
      features<vk::PhysicalDeviceShaderBfloat16FeaturesKHR>().shaderBFloat16CooperativeMatrix;
  using Type = vk::ComponentTypeKHR;
  for (const auto& shape : physical_.getCooperativeMatrixPropertiesKHR()) {
    const auto add = [&](MatrixShape::Element element, Type operand, Type sum) {
      if (shape.scope == vk::ScopeKHR::eSubgroup && shape.AType == operand &&
          shape.BType == operand && shape.CType == sum && shape.ResultType == sum &&
          !shape.saturatingAccumulation) {
        capabilities_.matrix_shapes.push_back({element, shape.MSize, shape.NSize, shape.KSize});
      }
    };
    add(MatrixShape::Element::Float16, Type::eFloat16, Type::eFloat32);
    add(MatrixShape::Element::Int8, Type::eSint8, Type::eSint32);
    if (bfloat16) {
      add(MatrixShape::Element::BFloat16, Type::eBfloat16, Type::eFloat32);
    }
  }
}

void Adapter::choose_queue() {
  const auto families = physical_.getQueueFamilyProperties();
  const auto first_without = [&](vk::QueueFlags unwanted) {
    return std::ranges::find_if(families, [&](const auto& candidate) {
      return (candidate.queueFlags & vk::QueueFlagBits::eCompute) &&
             !(candidate.queueFlags & unwanted);
    });
  };
  // Beside graphics, the workgroups on one of NVIDIA's units have half as much shared memory.
  auto family = first_without(vk::QueueFlagBits::eGraphics);
  if (family == families.end()) {
    family = first_without({});
  }
  if (family == families.end()) {
    defect_ = "it has no compute queue";
    return;
  }
  queue_family_ = static_cast<uint32_t>(family - families.begin());
  if (family->timestampValidBits > 0) {
    capabilities_.nanoseconds_per_tick = basics_.limits.timestampPeriod;
  }
}

vk::Device Adapter::open() const {
  const bool bfloat16_matrices = capabilities_.has_matrices(MatrixShape::Element::BFloat16);
  const bool matrices = !capabilities_.matrix_shapes.empty();
  const vk::PhysicalDeviceFeatures core{
      .shaderFloat64 = capabilities_.has_float64(), .shaderInt64 = true, .shaderInt16 = true};
  vk::PhysicalDeviceVulkan11Features v11{.storageBuffer16BitAccess = true};
  vk::PhysicalDeviceVulkan12Features v12{
      .storageBuffer8BitAccess = true,
      .shaderBufferInt64Atomics = capabilities_.has_float64(),
      .shaderFloat16 = capabilities_.float16_arithmetic,
      .shaderInt8 = true,
      .scalarBlockLayout = true,
      .shaderSubgroupExtendedTypes = true,
      .timelineSemaphore = true,
      .bufferDeviceAddress = true,
      .vulkanMemoryModel = matrices,
      .vulkanMemoryModelDeviceScope = matrices,
  };
  vk::PhysicalDeviceSubgroupSizeControlFeatures subgroups{.computeFullSubgroups = true};
  vk::PhysicalDeviceCooperativeMatrixFeaturesKHR cooperative{.cooperativeMatrix = true};
  vk::PhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{.shaderBFloat16Type = true,
                                                       .shaderBFloat16CooperativeMatrix = true};
  vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{.shaderBufferFloat32AtomicAdd = true};

  void* chain = nullptr;
  const auto enable = [&](auto& features) { features.pNext = std::exchange(chain, &features); };
  std::vector<const char*> extensions;
  enable(v11);
  enable(v12);
  if (capabilities_.full_subgroups) {
    enable(subgroups);
    if (basics_.apiVersion < vk::ApiVersion13) {
      extensions.push_back(vk::EXTSubgroupSizeControlExtensionName);
    }
  }
  if (matrices) {
    enable(cooperative);
    extensions.push_back(vk::KHRCooperativeMatrixExtensionName);
  }
  if (bfloat16_matrices) {
    enable(bfloat16);
    extensions.push_back(vk::KHRShaderBfloat16ExtensionName);
  }
  if (capabilities_.float32_atomic_add) {
    enable(atomics);
    extensions.push_back(vk::EXTShaderAtomicFloatExtensionName);
  }
  for (const char* extension : {vk::EXTMemoryBudgetExtensionName, kPortabilitySubset}) {
    if (offers(extension)) {
      extensions.push_back(extension);
    }
  }

  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue{
      .queueFamilyIndex = queue_family_, .queueCount = 1, .pQueuePriorities = &priority};
  return physical_.createDevice({
      .pNext = chain,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
      .ppEnabledExtensionNames = extensions.data(),
      .pEnabledFeatures = &core,
  });
}

}  // namespace torch_vk::gpu
