#include "kernel/literal.h"

#include <mutex>
#include <unordered_set>

namespace torch_vk {

Literal Literal::interned(const std::string& text) {
  static std::mutex mutex;
  static auto* const texts = new std::unordered_set<std::string>;
  const std::scoped_lock lock(mutex);
  return Literal(*texts->insert(text).first);
}

}  // namespace torch_vk
