#include "engines/autotune/candidates.h"

#include <vector>

namespace torch_vk {
namespace {

std::vector<Candidate> for_matrix_units() {
  return {
      "",
      "gemm_chunks=1",
      "gemm_tile_depth=32 gemm_mma_stages=2",
      "gemm_tile_depth=32 gemm_mma_stages=1 gemm_mma_fetch_point=0 gemm_bf16x3_fetch_point=0",
      "gemm_tile_rows=128 gemm_tile_columns=128",
      "gemm_tile_rows=128 gemm_tile_columns=256 gemm_tile_depth=32",
      "gemm_tile_rows=256 gemm_tile_columns=128 gemm_tile_depth=32",
      "gemm_tile_rows=128 gemm_tile_columns=64",
      "gemm_tile_rows=64 gemm_tile_columns=64",
      "gemm_tile_rows=32 gemm_tile_columns=32",
  };
}

std::vector<Candidate> for_the_fma_loop() {
  return {
      "",
      "gemm_chunks=1",
      "gemm_tile_rows=128 gemm_tile_columns=128 gemm_fma_stages=2",
      "gemm_tile_rows=128 gemm_tile_columns=64",
      "gemm_tile_rows=64 gemm_tile_columns=64 gemm_workgroup_size=64",
      "gemm_tile_rows=64 gemm_tile_columns=64 gemm_workgroup_size=256",
      "gemm_tile_rows=64 gemm_tile_columns=64 gemm_tile_depth=8 gemm_fma_stages=2",
      "gemm_tile_rows=32 gemm_tile_columns=32 gemm_chunks=4",
      "gemm_tile_rows=32 gemm_tile_columns=32 gemm_fma_stages=0",
      "gemm_tile_rows=64 gemm_tile_columns=64 gemm_fma_stages=0",
  };
}

std::vector<Candidate> for_skinny_products() {
  return {
      "",
      "gemv_max_vectors=8 gemv_max_vectors_beside_mma=8",
      "gemv_max_vectors=0 gemv_max_vectors_beside_mma=0",
      "gemm_chunks=1",
      "gemm_chunks=4",
      "gemm_tile_depth=32",
      "gemm_tile_columns=64 gemm_tile_depth=64",
  };
}

}  // namespace

std::span<const Candidate> candidates_for(ProblemKind kind) {
  static const auto* const all = new std::array<std::vector<Candidate>, kProblemKinds.size()>{
      for_matrix_units(), for_the_fma_loop(), for_skinny_products(), {""}, {""}, {""}};
  return all->at(static_cast<size_t>(kind));
}

}  // namespace torch_vk
