#pragma once

#include <array>
#include <span>
#include <string_view>

#include "kernel/tuning_changes.h"

namespace torch_vk {

/// Problems of one kind have the same candidates.
enum class ProblemKind : uint8_t {
  MmaGemm,
  FmaGemm,
  SkinnyGemm,
  Convolution,
  DirectConvolution,
  MmaAttention,
  FmaAttention,
  Decoding
};

/// As they are stored.
inline constexpr std::array<std::string_view, 8> kProblemKinds = {
    "mma_gemm",           "fma_gemm",      "skinny_gemm",   "convolution",
    "direct_convolution", "mma_attention", "fma_attention", "decoding"};

/// One way to solve a problem: a few changes to the tuning table.
struct Candidate {
  Candidate(const char* text) : text(text), changes(text) {}

  std::string_view text;
  TuningChanges changes;
};

/// The first changes nothing.
std::span<const Candidate> candidates_for(ProblemKind kind);

}  // namespace torch_vk
