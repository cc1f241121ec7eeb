#include "backend/fault.h"

#include <c10/util/Exception.h>
#include <c10/util/StringUtil.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "backend/debugging.h"
#include "backend/guard_bytes.h"
#include "backend/operator_scope.h"

namespace torch_vk {
namespace {

struct Site {
  const FaultKind* kind;
  const char* operator_name;

  bool operator==(const Site&) const = default;
};

std::mutex sites_mutex;
std::vector<Site> sites;  // site N is sites[N - 1], as 0 means that nothing went wrong

}  // namespace

int64_t fault_site(const FaultKind& kind) {
  const Site site{&kind, OperatorScope::running_operator()};
  const std::scoped_lock lock(sites_mutex);
  const int64_t position = std::ranges::find(sites, site) - sites.begin();
  if (position == std::ssize(sites)) {
    sites.push_back(site);
  }
  return position + 1;
}

void raise_pending_fault(gpu::Device& device) {
  if (guards_allocations()) {
    raise_if_guards_were_damaged(device);
  }
  const std::optional<gpu::Fault> fault = device.take_fault();
  if (!fault) {
    return;
  }
  const std::scoped_lock lock(sites_mutex);
  const Site site = sites.at(fault->site - 1);
  std::string message =
      c10::str(site.operator_name, ": ", site.kind->message,
               waits_after_launches() ? ""
                                      : " (found on the GPU, so the call may lie before this line; "
                                        "TORCH_VK_DEBUG=1 raises at the call)");
  c10::ReplaceAll(message, "{value}", std::to_string(fault->value));
  c10::ReplaceAll(message, "{limit}", std::to_string(fault->limit));
  TORCH_CHECK_INDEX(site.kind->raises != FaultKind::Raises::IndexError, message);
  TORCH_CHECK(false, message);
}

void synchronize(gpu::Device& device) {
  device.wait(device.flush());
  raise_pending_fault(device);
}

}  // namespace torch_vk
