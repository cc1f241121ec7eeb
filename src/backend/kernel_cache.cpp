#include <c10/util/hash.h>

#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "backend/signature.h"

namespace torch_vk {
namespace {

struct Variant {
  const gpu::Device* device;
  std::vector<Parameter> signature;
  const gpu::Kernel* kernel;
};

struct Cache {
  std::mutex mutex;
  std::unordered_multimap<size_t, Variant> variants;
  std::unordered_set<std::string> texts;
};

Cache& cache() {
  static auto* const instance = new Cache;
  return *instance;
}

size_t hash_of(Signature signature) {
  size_t hash = 0;
  for (const Parameter& parameter : signature) {
    const size_t word = reinterpret_cast<size_t>(parameter.name) +
                        (reinterpret_cast<size_t>(parameter.text) << 16) +
                        (static_cast<size_t>(parameter.count) << 32) +
                        (static_cast<size_t>(parameter.dtype) << 56);
    hash = c10::hash_combine(hash, word);
  }
  return hash;
}

}  // namespace

Literal Literal::interned(const std::string& text) {
  const std::scoped_lock lock(cache().mutex);
  return Literal(*cache().texts.insert(text).first);
}

const gpu::Kernel& kernel_for(Signature signature, gpu::Device& device) {
  const size_t hash = hash_of(signature);
  const std::scoped_lock lock(cache().mutex);
  for (auto [entry, end] = cache().variants.equal_range(hash); entry != end; ++entry) {
    if (entry->second.device == &device && signature.equals(entry->second.signature)) {
      return *entry->second.kernel;
    }
  }
  const gpu::Kernel& kernel = device.compile(program_for(signature, device.capabilities()));
  cache().variants.emplace(hash, Variant{&device, signature.vec(), &kernel});
  return kernel;
}

int64_t compiled_kernel_count() {
  const std::scoped_lock lock(cache().mutex);
  return static_cast<int64_t>(cache().variants.size());
}

}  // namespace torch_vk
