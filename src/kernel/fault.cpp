#include "kernel/fault.h"

#include <c10/core/AutogradState.h>
#include <c10/util/Exception.h>
#include <c10/util/StringUtil.h>
#include <torch/library.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <string>
#include <vector>

#include "gpu/fault_tracker.h"
#include "gpu/registry.h"
#include "kernel/backward_pass.h"
#include "kernel/current_device.h"
#include "kernel/debugging.h"
#include "kernel/guard_bytes.h"
#include "kernel/recorder.h"
#include "kernel/running_operator.h"

namespace torch_vk {
namespace {

struct Site {
  const FaultKind* kind;
  const char* operator_name;

  bool operator==(const Site&) const = default;
};

std::mutex sites_mutex;
std::vector<Site> sites;

Site site_of(const gpu::Fault& fault) {
  const std::scoped_lock lock(sites_mutex);
  return sites.at(fault.site);
}

bool is_index_error(const gpu::Fault& fault) {
  return fault.unbuilt == nullptr && site_of(fault).kind->raises == FaultKind::Raises::IndexError;
}

std::string describe(const gpu::Fault& fault) {
  const Site site = site_of(fault);
  if (fault.unbuilt != nullptr) {
    return c10::str(site.operator_name, ": ", fault.unbuilt->error);
  }
  std::string message = site.kind->message;
  const auto number = std::bit_cast<float>(static_cast<uint32_t>(fault.value));
  c10::ReplaceAll(message, "{value}", std::to_string(fault.value));
  c10::ReplaceAll(message, "{limit}", std::to_string(fault.limit));
  c10::ReplaceAll(message, "{number}", c10::str(number));
  if (fault.others > 0) {
    message += c10::str(" (and ", fault.others, " more in later calls)");
  }
  if (!waits_after_launches()) {
    message +=
        " (found on the GPU, so the call may lie before this line; TORCH_VK_DEBUG=1 raises at the "
        "call)";
  }
  return c10::str(site.operator_name, ": ", message);
}

/// On the CPU the exception would have ended the program, so this one must not seem to succeed.
void exit_if_faults_are_untold() {
  gpu::drain_devices();
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    gpu::Device* device = gpu::opened_device(index);
    const auto untold = device != nullptr ? device->faults().untold() : std::vector<gpu::Fault>();
    if (!untold.empty()) {
      std::fflush(nullptr);
      std::cerr << "torch-vk: the program ended without reading the result of " << untold.size()
                << " failed call(s) on vk:" << index << ". The first:\n"
                << (is_index_error(untold[0]) ? "IndexError: " : "RuntimeError: ")
                << describe(untold[0]) << '\n';
      std::_Exit(EXIT_FAILURE);
    }
  }
}

void raise_for_reader(gpu::Device& device, const gpu::Access& read) {
  if (!device.faults().is_watching()) {
    return;
  }
  if (const auto fault = device.faults().tell_reader(read.begin, read.end, calling_thread())) {
    raise_fault(*fault);
  }
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("exit_if_faults_are_untold", &exit_if_faults_are_untold);
}

}  // namespace

gpu::ThreadToken calling_thread() {
  if (in_backward_pass() && c10::AutogradState::get_tls_state().get_multithreading_enabled()) {
    return {};
  }
  thread_local const std::shared_ptr<const void> life = std::make_shared<char>();
  return life;
}

gpu::Check check_for(const FaultKind& kind) {
  [[maybe_unused]] static const int watches_exit = std::atexit(exit_if_faults_are_untold);
  const Site site{&kind, running_operator()};
  using Repeats = gpu::Check::Repeats;
  Repeats repeats = Repeats::No;
  if (in_backward_pass()) {
    // An operator that serves as another's derivative takes that one's indices.
    const bool is_derivative =
        std::string_view(site.operator_name).ends_with("_backward") || in_builtin_derivative();
    repeats = is_derivative ? Repeats::Surely : Repeats::Perhaps;
  }
  const std::scoped_lock lock(sites_mutex);
  const auto number = static_cast<uint32_t>(std::ranges::find(sites, site) - sites.begin());
  if (number == sites.size()) {
    sites.push_back(site);
  }
  return {number, repeats, calling_thread()};
}

gpu::Check check_of_compilation() {
  static constexpr FaultKind kNotCompiled{FaultKind::Raises::RuntimeError, ""};
  gpu::Check check = check_for(kNotCompiled);
  check.of_values = false;
  return check;
}

void raise_fault(const gpu::Fault& fault) {
  TORCH_CHECK_INDEX(!is_index_error(fault), describe(fault));
  TORCH_CHECK(false, describe(fault));
}

void raise_if_failed(gpu::Address address, uint64_t bytes) {
  refuse_in_capture("reading a value");
  gpu::Device& device = gpu::device(gpu::device_of(address));
  device.await_checks(gpu::Checks::All);
  raise_for_reader(device, {address, address + bytes, gpu::Use::Read});
}

void protect_state_from(const View& tensor) {
  if (tensor.numel() == 0) {
    return;
  }
  const gpu::Access read = tensor.access(gpu::Use::Read);
  run_or_record({{read.begin}}, [bytes = read.end - read.begin](Recorder::Addresses at) {
    gpu::Device& device = current_device();
    // Waiting for compilers too would have a first step compile one layer at a time.
    device.await_checks(gpu::Checks::OfNewValues);
    raise_for_reader(device, {at[0], at[0] + bytes, gpu::Use::Read});
  });
}

void raise_untold_fault(gpu::Device& device, gpu::Position position) {
  raise_if_guards_were_damaged(device);
  device.faults().resolve(position);
  if (const auto fault = device.faults().tell_owner(calling_thread(), position)) {
    raise_fault(*fault);
  }
}

void synchronize(gpu::Device& device) {
  refuse_in_capture("a wait for the device");
  const gpu::Position end = device.flush();
  device.wait(end);
  raise_untold_fault(device, end);
}

}  // namespace torch_vk
