#include "gpu/kernel_builder.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "gpu/compiler.h"
#include "gpu/disk_cache.h"
#include "gpu/error.h"
#include "gpu/system.h"

namespace torch_vk::gpu {
namespace {

template <typename Word>
std::string_view bytes_of(const std::vector<Word>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word)};
}

Spirv load_or_compile(const Program& program) {
  const DiskCache cache(DiskCache::default_directory(), DiskCache::Kind::Spirv);
  const std::string key = compilation_key(program);
  if (const std::optional<std::string> cached = cache.load(key)) {
    Spirv spirv(cached->size() / sizeof(uint32_t));
    std::memcpy(spirv.data(), cached->data(), spirv.size() * sizeof(uint32_t));
    return spirv;
  }
  Spirv spirv = compile_glsl(program);
  cache.store(key, bytes_of(spirv));
  constexpr uint64_t kStoresPerTrim = 256;
  if (static std::atomic<uint64_t> stores = 0; stores++ % kStoresPerTrim == 0) {
    cache.trim(DiskCache::kMaxBytes);
  }
  return spirv;
}

}  // namespace

KernelBuilder::KernelBuilder(const Context& context) : context_(context) {
  const vk::PushConstantRange arguments{vk::ShaderStageFlagBits::eCompute, 0,
                                        context.adapter.capabilities().push_constant_bytes};
  layout_ = context.device.createPipelineLayout(
      {.pushConstantRangeCount = 1, .pPushConstantRanges = &arguments});
  const vk::PhysicalDeviceProperties properties = context.adapter.physical().getProperties();
  driver_key_.assign(properties.pipelineCacheUUID.begin(), properties.pipelineCacheUUID.end());
  driver_key_ += context.adapter.capabilities().name + context.adapter.capabilities().driver;
}

KernelBuilder::~KernelBuilder() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  wake_.notify_all();
  threads_.clear();
}

const Kernel& KernelBuilder::start(Program program) {
  const std::scoped_lock lock(mutex_);
  const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  if (threads_.size() < std::min(cores, jobs_.size() - finished_ + 1)) {
    add_thread();
  }
  Job& job = jobs_.emplace_back();
  job.program = std::move(program);
  job.kernel.outcome = job.done.get_future();
  wake_.notify_one();
  return job.kernel;
}

void KernelBuilder::wait_until_idle() {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [this] { return finished_ == jobs_.size(); });
}

void KernelBuilder::add_thread() {
  if (std::shared_ptr<void> thread = start_deep_thread([this] { serve(); })) {
    threads_.push_back(std::move(thread));
  }
  if (threads_.empty()) {
    throw Error("the system refuses a thread for compiling \"vk\" kernels");
  }
}

void KernelBuilder::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || begun_ < jobs_.size(); });
    if (begun_ == jobs_.size()) {
      return;
    }
    Job& job = jobs_[begun_++];
    lock.unlock();
    run(job);
    lock.lock();
    ++finished_;
    progress_.notify_all();
  }
}

void KernelBuilder::run(Job& job) const {
  try {
    job.pipeline = {build(std::exchange(job.program, {})), layout_};
    job.kernel.pipeline = &job.pipeline;
    job.kernel.state = Kernel::State::Built;
    job.done.set_value();
  } catch (const std::exception& error) {
    job.kernel.error = error.what();
    job.kernel.state = Kernel::State::Failed;
    job.done.set_exception(std::current_exception());
  }
}

vk::Pipeline KernelBuilder::build(const Program& program) const try {
  dump_if_asked(program);
  const Spirv spirv = load_or_compile(program);
  const vk::Device device = context_.device;
  const vk::UniqueShaderModule module = device.createShaderModuleUnique(
      {.codeSize = spirv.size() * sizeof(uint32_t), .pCode = spirv.data()});
  vk::PipelineShaderStageCreateInfo stage{
      .stage = vk::ShaderStageFlagBits::eCompute, .module = *module, .pName = "main"};
  if (program.full_subgroups) {
    stage.flags = vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups;
  }

  // With a VkPipelineCache for each kernel, a process reads only what it uses, and racing
  // processes keep each other's work.
  const DiskCache files(DiskCache::default_directory(), DiskCache::Kind::Pipeline);
  const std::string key =
      driver_key_ + std::to_string(std::hash<std::string_view>()(bytes_of(spirv)));
  const std::string saved = files.load(key).value_or("");
  const vk::UniquePipelineCache cache = device.createPipelineCacheUnique(
      {.initialDataSize = saved.size(), .pInitialData = saved.data()});
  const vk::Pipeline pipeline =
      device.createComputePipeline(*cache, {.stage = stage, .layout = layout_}).value;
  if (saved.empty()) {
    files.store(key, bytes_of(device.getPipelineCacheData(*cache)));
  }
  return pipeline;
} catch (const vk::SystemError& error) {
  throw Error("the Vulkan driver failed to build kernel " + program.name + ": " + error.what());
}

}  // namespace torch_vk::gpu
