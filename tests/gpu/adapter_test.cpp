#include "gpu/adapter.h"

#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "../layer/failures.h"
#include "gpu/error.h"
#include "gpu/instance.h"

namespace torch_vk::gpu {
namespace {

/// Why no adapter is chosen when `query` leaves its answer at zero.
std::string refusal_without(const char* query) {
  const Instance opened = create_instance();
  const vk::Instance instance = *opened.handle;
  std::string refusal;
  std::string rejected;
  inject_failure(query, 0, std::numeric_limits<int64_t>::max());
  try {
    choose_adapters(instance, rejected);
  } catch (const Error& error) {
    refusal = error.what();
  }
  inject_failure(query, 0, 0);
  EXPECT_FALSE(choose_adapters(instance, rejected).empty());
  return refusal;
}

TEST(AdapterTest, OldDriverIsRefusedWithTheFix) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "older than Vulkan 1.2; update the driver",
                      refusal_without("vkGetPhysicalDeviceProperties"));
}

TEST(AdapterTest, MissingFeatureIsNamedWithTheFix) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "lacks shaderInt16; update the driver",
                      refusal_without("vkGetPhysicalDeviceFeatures"));
}

}  // namespace
}  // namespace torch_vk::gpu
