#include "backend/fallback_policy.h"

#include <c10/util/Exception.h>

#include <mutex>
#include <set>

#include "gpu/environment.h"
#include "kernel/recorder.h"

namespace torch_vk {
namespace {

std::mutex counts_mutex;
std::map<std::pair<std::string, FallbackReason>, int64_t> counts;
std::set<std::string> notices_given;

struct Policy {
  std::string_view name;
  const char* setting;
};

Policy current_policy() {
  const std::string_view chosen = gpu::environment("TORCH_VK_FALLBACK");
  if (chosen.empty()) {
    const bool strict = gpu::environment("TORCH_VK_ALIAS_MPS") == "1" &&
                        gpu::environment("PYTORCH_ENABLE_MPS_FALLBACK") == "0";
    return {strict ? "error" : "warn", "PYTORCH_ENABLE_MPS_FALLBACK=0"};
  }
  TORCH_CHECK_VALUE(chosen == "warn" || chosen == "error" || chosen == "silent",
                    "TORCH_VK_FALLBACK is '", chosen, "', but takes warn, error or silent");
  return {chosen, "TORCH_VK_FALLBACK=error"};
}

}  // namespace

bool forbids_fallbacks() { return current_policy().name == "error"; }

void count_fallback(const std::string& operator_name, FallbackReason reason) {
  refuse_in_capture(operator_name + ", which runs on the CPU,");
  const Policy policy = current_policy();
  const bool for_float64 = reason == FallbackReason::NoFloat64;
  TORCH_CHECK_NOT_IMPLEMENTED(policy.name != "error", operator_name,
                              for_float64 ? " needs float64, which this GPU only emulates"
                                          : " has no vk kernel for these arguments",
                              ", and ", policy.setting, " forbids running it on the CPU");
  const std::string notice =
      for_float64
          ? "This GPU only emulates float64, so the CPU takes its large products and a few other "
            "operators. They keep their full precision, but float32 is faster here."
          : operator_name +
                " has no vk kernel for these arguments, and runs on the CPU, which is slower.";
  std::unique_lock lock(counts_mutex);
  ++counts[{operator_name, reason}];
  const bool first = notices_given.insert(notice).second;
  lock.unlock();
  if (first && policy.name == "warn") {
    TORCH_WARN(notice,
               " torch.vk.fallbacks() counts such calls; TORCH_VK_FALLBACK=silent hides this.");
  }
}

std::map<std::string, int64_t> fallback_counts(bool with_float64) {
  const std::scoped_lock lock(counts_mutex);
  std::map<std::string, int64_t> totals;
  for (const auto& [key, calls] : counts) {
    if (with_float64 || key.second != FallbackReason::NoFloat64) {
      totals[key.first] += calls;
    }
  }
  return totals;
}

}  // namespace torch_vk
