#include "engines/autotune/candidates.h"

#include <vector>

namespace torch_vk {

std::span<const Candidate> candidates_for(ProblemKind kind) {
  static const auto* const all = new std::array<std::vector<Candidate>, kProblemKinds.size()>{{
      {"", "gemm_tile_rows=128 gemm_tile_columns=128"},
      {"", "gemm_tile_rows=64 gemm_tile_columns=64"},
      {""},
      {""},
      {""},
      {""},
  }};
  return all->at(static_cast<size_t>(kind));
}

}  // namespace torch_vk
