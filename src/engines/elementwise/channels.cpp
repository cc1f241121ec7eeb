#include "engines/elementwise/channels.h"

#include <algorithm>

#include "engines/elementwise/operands.h"

namespace torch_vk {

void run_over_channels(Launch& launch, const View& like, std::initializer_list<View> others,
                       std::optional<Work> work) {
  if (like.numel() < tuning().min_vectorized_elements || like.sizes[1] % kVectorWidth != 0) {
    launch.run_over(like, work);
    return;
  }
  const auto has_vectors = [](const View& view) { return view.is_vectorizable(1, kVectorWidth); };
  const bool adjacent = has_vectors(like) && std::ranges::all_of(others, has_vectors);
  launch.define("CHANNELS", kVectorWidth)
      .define("ADJACENT_CHANNELS", static_cast<int64_t>(adjacent))
      .run_over(like.narrow(1, 0, like.sizes[1] / kVectorWidth), work);
}

}  // namespace torch_vk
