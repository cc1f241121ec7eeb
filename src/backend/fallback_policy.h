#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace torch_vk {

enum class FallbackReason : uint8_t { NoKernel, NoFloat64 };

/// Whether count_fallback() will throw.
bool forbids_fallbacks();

/// Every computation on the CPU reports here, before its results reach the device.
/// Counts it and, as TORCH_VK_FALLBACK says, warns the first time or throws.
void count_fallback(const std::string& operator_name, FallbackReason reason);

std::map<std::string, int64_t> fallback_counts(bool with_float64);

}  // namespace torch_vk
