#include "kernel/running_operator.h"

namespace torch_vk {

const char*& outermost_operator() noexcept {
  thread_local const char* name = nullptr;
  return name;
}

}  // namespace torch_vk
