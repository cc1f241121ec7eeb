#include "engines/autotune/candidates.h"

#include <vector>

namespace torch_vk {
namespace {

std::vector<Candidate> for_matrix_units() {
  return {
      "",
      "gemm_chunks=1",
      "gemm_tile_depth=32 gemm_mma_stages=2",
      "gemm_tile_depth=32 gemm_mma_stages=1 gemm_fetch_point=1",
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

std::vector<Candidate> for_convolutions() {
  return {
      "",
      "winograd_min_channels=1 winograd_min_channels_beside_mma=1 winograd_min_tiles=1",
      "winograd_min_tiles=4294967296 convolution_interleaved_results=0",
      "winograd_workspace_bytes=16777216 convolution_unfolded_channels=0",
  };
}

std::vector<Candidate> for_direct_convolutions() {
  return {
      "",
      "convolution_direct_columns=4 convolution_direct_sums=32",
      "convolution_direct_columns=2 convolution_direct_sums=0",
      "convolution_direct_pairs=0 convolution_direct_grouped_pairs=0",
  };
}

std::vector<Candidate> for_attention_on_matrix_units() {
  return {
      "",
      "attention_brief_length=0",
      "attention_row_blocks=1 attention_tile_blocks=2",
      "attention_registers=112 attention_head_for_two_sums=64 attention_slice_features=128",
      "attention_subgroups=8 attention_stages=2",
  };
}

std::vector<Candidate> for_attention_in_the_fma_loop() {
  return {
      "",
      "attention_fma_rows=32 attention_fma_tile=32 attention_head_for_two_sums=0",
      "attention_fma_tile=32",
      "attention_brief_length=0 attention_head_for_two_sums=64 attention_slice_features=128",
  };
}

std::vector<Candidate> for_decoding() {
  return {
      "",
      "attention_decoding_threads=64 attention_decoding_workgroups_per_unit=8",
      "attention_decoding_threads=256 attention_decoding_workgroups_per_unit=2",
      "attention_decoding_rows=2",
  };
}

}  // namespace

std::span<const Candidate> candidates_for(ProblemKind kind) {
  static const auto* const all =
      new std::array<std::vector<Candidate>, kProblemKinds.size()>{for_matrix_units(),
                                                                   for_the_fma_loop(),
                                                                   for_skinny_products(),
                                                                   for_convolutions(),
                                                                   for_direct_convolutions(),
                                                                   for_attention_on_matrix_units(),
                                                                   for_attention_in_the_fma_loop(),
                                                                   for_decoding()};
  return all->at(static_cast<size_t>(kind));
}

}  // namespace torch_vk
