#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "backend/generator.h"

namespace torch_vk::ops::flash {

inline constexpr int64_t kLargestHead = 512;

/// What flex attention adds to a call.
struct Flex {
  /// Lines of GLSL that define the functions which blocks.glsl calls. They read captured0,
  /// captured1... and args.numbers.
  std::vector<std::string> code;
  std::vector<at::Tensor> captured;
  std::vector<int64_t> numbers;
  at::Tensor blocks;  ///< the kind of each: [batch or 1, head or 1, of queries, of keys]
  std::array<int64_t, 2> block_size;

  /// Whether it only masks.
  bool keeps_scores() const { return std::ranges::count(code, "#define KEEPS_SCORES") > 0; }
};

/// One call, already checked. Tensors are [batch, head, position, feature], and none is empty.
struct Attention {
  at::Tensor query;
  at::Tensor key;
  at::Tensor value;
  at::Tensor mask;  ///< additive or boolean, and broadcast to the scores; may be undefined
  bool causal = false;
  double scale = 1;
  double dropout = 0;
  PhiloxState philox{};
  /// In its place, if it is on the device.
  at::Tensor stored_seed;
  at::Tensor stored_offset;
  /// If these are defined, a batch of one holds several sequences: where each starts, and the end.
  at::Tensor query_offsets;
  at::Tensor key_offsets;
  std::optional<Flex> flex;

  /// 0 unless the batch is jagged.
  int64_t sequences() const { return query_offsets.defined() ? query_offsets.numel() - 1 : 0; }
  std::array<int64_t, 4> score_shape() const {
    return {query.size(0), query.size(1), query.size(2), key.size(2)};
  }
  int64_t heads_per_key() const { return query.size(1) / key.size(1); }
};

}  // namespace torch_vk::ops::flash
