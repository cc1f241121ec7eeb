// These need a Vulkan driver.

#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "../layer/failures.h"
#include "gpu/error.h"
#include "gpu/fault_tracker.h"
#include "gpu/registry.h"

namespace torch_vk::gpu {
namespace {

constexpr const char* kIncrement = R"(#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };
layout(push_constant) uniform Arguments { Words words; };
void main() { words.v[gl_GlobalInvocationID.x] += 1; }
)";

const Kernel& built_increment() {
  const Kernel& kernel = device(0).compile({"increment", kIncrement, {}});
  kernel.outcome.get();
  return kernel;
}

/// Uploads 0, 1, 2..., adds 1 in each of `rounds` launches, and reads a copy of the result back.
void count_up(const Kernel& kernel, uint64_t groups, uint32_t rounds) {
  Device& gpu = device(0);
  std::vector<uint32_t> words(groups * 64);
  std::iota(words.begin(), words.end(), 0);
  const uint64_t bytes = words.size() * sizeof(uint32_t);
  const Address address = gpu.allocate(2 * bytes);
  gpu.upload(words.data(), address, bytes);

  const std::array arguments{gpu.kernel_address(address)};
  const std::array accesses{Access{address, address + bytes, Use::Update}};
  for (uint32_t round = 0; round < rounds; ++round) {
    gpu.dispatch({kernel, std::as_bytes(std::span(arguments)), accesses, groups, 0});
  }
  gpu.copy(address, address + bytes, bytes);
  std::vector<uint32_t> result(words.size());
  gpu.download(address + bytes, result.data(), bytes);
  gpu.free(address);

  std::iota(words.begin(), words.end(), rounds);
  EXPECT_EQ(result, words);
}

TEST(DeviceTest, TraceHasTheLabelledWorkInOrder) {
  constexpr Label kLaunches = 2000;  // enough to reuse timers
  const Kernel& kernel = built_increment();
  Device& gpu = device(0);
  const Address address = gpu.allocate(256);
  const std::array arguments{gpu.kernel_address(address)};
  const std::array accesses{Access{address, address + 256, Use::Update}};
  const auto launch = [&](Label label) {
    gpu.dispatch({kernel, std::as_bytes(std::span(arguments)), accesses, 1, 0, label});
  };
  launch(kLaunches + 1);  // belongs to an earlier trace
  gpu.start_trace();
  for (Label label = 1; label <= kLaunches; ++label) {
    launch(label);
    launch(kUntraced);
  }
  const std::vector<Slice> slices = gpu.finish_trace();
  ASSERT_EQ(slices.size(), kLaunches);
  for (size_t i = 0; i < slices.size(); ++i) {
    EXPECT_EQ(slices[i].label, i + 1);
    EXPECT_GE(slices[i].duration, 0);
  }
  EXPECT_TRUE(gpu.finish_trace().empty());
  gpu.free(address);
}

TEST(DeviceTest, ThreadsShareTheQueueAndTheMemory) {
  const Kernel& kernel = built_increment();
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (uint64_t thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([&kernel, thread] {
      for (uint32_t rounds = 1; rounds < 400; rounds *= 3) {
        count_up(kernel, thread * thread, rounds);
        device(0).free_pinned(device(0).allocate_pinned(rounds));
        device(0).allocator().release_unused_blocks();
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(validation_message_count(), 0);
}

TEST(DeviceTest, SubmittedCheckLeavesLaterCommandsToAnotherBatch) {
  Device& gpu = device(0);
  const Kernel& kernel = built_increment();
  const Address address = gpu.allocate(256);
  const std::array<uint64_t, 2> arguments{gpu.kernel_address(address), /*report=*/0};
  const std::array accesses{Access{address, address + 256, Use::Update}};
  const Check check{};
  gpu.dispatch({kernel, std::as_bytes(std::span(arguments)), accesses, 1, 0, false, &check});
  gpu.submit_checks();
  gpu.dispatch({kernel, std::as_bytes(std::span(arguments)), accesses, 1, 0});
  EXPECT_LT(gpu.faults().last_check(Checks::OfNewValues), gpu.end());
  gpu.wait(gpu.flush());
  gpu.free(address);
}

TEST(DeviceTest, AnIdleDeviceIsNotSentEachCommandAlone) {
  constexpr uint64_t kBytes = uint64_t{32} << 20;  // enough to be worth submitting early
  constexpr uint64_t kRamp = 64;
  Device& gpu = device(0);
  const Kernel& kernel = built_increment();
  const Address address = gpu.allocate(kBytes);
  const std::array<uint64_t, 2> arguments{gpu.kernel_address(address), /*report=*/0};
  const std::array accesses{Access{address, address + kBytes, Use::Update}};
  const Position first = gpu.flush();
  const auto start = std::chrono::steady_clock::now();
  for (int command = 0; command < 640; ++command) {
    gpu.dispatch({kernel, std::as_bytes(std::span(arguments)), accesses, 1, 0});
    while (gpu.end() > 2 && !gpu.reached(gpu.end() - 2)) {
      std::this_thread::yield();
    }
  }
  const uint64_t intervals =
      (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(500);
  EXPECT_LE(gpu.end() - first, kRamp + intervals);
  gpu.wait(gpu.flush());
  gpu.free(address);
}

TEST(DeviceTest, DrainingLeavesNoCompilerRunning) {
  const Kernel& kernel = device(0).compile({"increment", kIncrement, {}});
  drain_devices();
  EXPECT_EQ(kernel.state, Kernel::State::Built);
}

TEST(DeviceTest, KernelThatDoesNotCompileLeavesZerosAndAFault) {
  Device& gpu = device(0);
  std::vector<uint32_t> words(64, 7);
  const Address address = gpu.allocate(256);
  gpu.upload(words.data(), address, 256);
  const Kernel& kernel = gpu.compile({"broken", "#version 460\nbroken", {}});
  const std::array arguments{gpu.kernel_address(address)};
  const std::array accesses{Access{address, address + 128, Use::Update}};
  const Check check{.of_values = false, .compiling = &kernel};
  gpu.dispatch({kernel, std::as_bytes(std::span(arguments)), accesses, 1, 0, false, &check});
  gpu.download(address, words.data(), 256);
  EXPECT_EQ(words[31], 0);
  EXPECT_EQ(words[32], 7);
  EXPECT_EQ(gpu.faults().tell_reader(address, address + 4, {}).value_or(Fault{}).unbuilt, &kernel);
  EXPECT_FALSE(gpu.faults().tell_reader(address + 128, address + 256, {}));
  gpu.free(address);
}

TEST(DeviceTest, KernelThatTheDriverRefusesLeavesTheDeviceUsable) {
  Device& gpu = device(0);
  inject_failure("vkCreateComputePipelines", -1, 1);
  EXPECT_THROW(gpu.compile({"increment", kIncrement, {}}).outcome.get(), Error);
  count_up(built_increment(), 2, 2);
}

}  // namespace
}  // namespace torch_vk::gpu
