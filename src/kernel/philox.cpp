#include "kernel/philox.h"

#include <memory>
#include <mutex>
#include <unordered_map>

#include "kernel/recorder.h"

namespace torch_vk {
namespace {

/// A stand-in's offset. No generator counts so far.
constexpr uint64_t kFirstStandIn = uint64_t{0xfffe} << 48;

struct StandIns {
  std::mutex mutex;
  uint64_t next = kFirstStandIn;
  std::unordered_map<uint64_t, PhiloxState> states;
};

StandIns& stand_ins() {
  static auto* const all = new StandIns;  // graphs may outlive static objects
  return *all;
}

class StandIn {
 public:
  explicit StandIn(PhiloxState state) {
    const std::scoped_lock lock(stand_ins().mutex);
    offset_ = stand_ins().next++;
    stand_ins().states[offset_] = state;
  }
  ~StandIn() {
    const std::scoped_lock lock(stand_ins().mutex);
    stand_ins().states.erase(offset_);
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;

  uint64_t offset() const { return offset_; }
  void set(PhiloxState state) const {
    const std::scoped_lock lock(stand_ins().mutex);
    stand_ins().states[offset_] = state;
  }

 private:
  uint64_t offset_;
};

}  // namespace

PhiloxState defer_philox(PhiloxState now, std::function<PhiloxState()> read) {
  const auto stand_in = std::make_shared<StandIn>(now);
  run_or_record({},
                [stand_in, read = std::move(read)](Recorder::Addresses) { stand_in->set(read()); });
  return {now.seed, stand_in->offset()};
}

PhiloxState resolve_philox(PhiloxState state) {
  if (state.offset < kFirstStandIn) {
    return state;
  }
  const std::scoped_lock lock(stand_ins().mutex);
  const auto found = stand_ins().states.find(state.offset);
  return found != stand_ins().states.end() ? found->second : state;
}

}  // namespace torch_vk
