#include "ops/flash/operands.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/allocator.h"

namespace torch_vk::ops::flash {
namespace {

constexpr FaultKind kBadOffsets{
    FaultKind::Raises::RuntimeError,
    "the offsets of a jagged batch must rise from 0 to its {limit} rows, but one is {value}"};

}  // namespace

at::Tensor allocate_like(const at::Tensor& like, int64_t features) {
  std::array<int64_t, 3> order{2, 1, 0};
  std::ranges::stable_sort(order, {}, [&](int64_t dim) {
    return like.stride(dim) == 0 ? std::numeric_limits<int64_t>::max() : like.stride(dim);
  });
  std::array<int64_t, 4> strides{0, 0, 0, 1};
  int64_t stride = features;
  for (const int64_t dim : order) {
    strides[dim] = stride;
    stride *= like.size(dim);
  }
  return allocate_strided_tensor({like.size(0), like.size(1), like.size(2), features}, strides,
                                 like.scalar_type());
}

at::Tensor without_padding(const at::Tensor& padded, int64_t features) {
  return padded.size(3) == features
             ? padded
             : allocate_like(padded, features).copy_(padded.narrow(3, 0, features));
}

void bind_mask(Launch& launch, const View& mask, Describe describe) {
  if (mask.defined()) {
    launch.define("BOOLEAN_MASK", static_cast<int64_t>(mask.dtype == at::kBool))
        .input("mask", mask, describe);
  }
}

void bind_dropout(Launch& launch, const Attention& attention) {
  if (attention.dropout > 0) {
    // A draw is the high half of a word.
    const int64_t dropped = std::max<int64_t>(1, std::lround(attention.dropout * (1 << 16)));
    if (attention.stored_seed.defined()) {
      launch.input("stored_seed", attention.stored_seed, Describe::Address)
          .input("stored_offset", attention.stored_offset, Describe::Address);
    } else {
      launch.philox(attention.philox);
    }
    launch.scalar("last_dropped", (dropped << 16) - 1, at::kUInt32)
        .scalar("kept_scale", attention.dropout < 1 ? 1 / (1 - attention.dropout) : 0);
  }
}

Operands::Operands(const Attention& attention, int64_t vector_width)
    : attention_(attention),
      vector_width_(vector_width),
      query_(vectorized(attention.query)),
      key_(vectorized(attention.key)),
      value_(vectorized(attention.value)),
      mask_(View(attention.mask).expand(attention.score_shape())) {}

at::Tensor Operands::vectorized(const at::Tensor& tensor) const {
  if (View(tensor).is_vectorizable(3, vector_width_)) {
    return tensor;
  }
  const int64_t features = tensor.size(3);
  const at::Tensor copy = allocate_like(tensor, ceil_div(features, vector_width_) * vector_width_);
  (copy.size(3) == features ? copy : copy.zero_().narrow(3, 0, features)).copy_(tensor);
  return copy;
}

void Operands::bind(Launch& launch) const {
  launch.input("query", query_, Describe::Strides)
      .input("key", key_, Describe::Strides)
      .input("value", value_, Describe::Strides);
  bind_mask(launch, mask_, Describe::Strides);
  bind_dropout(launch, attention_);
  if (attention_.sequences() > 0) {
    launch.input("query_offsets", attention_.query_offsets, Describe::Strides)
        .input("key_offsets", attention_.key_offsets, Describe::Strides)
        .index("sequences", attention_.sequences())
        .may_fault(kBadOffsets);
  }
  launch.define("CAUSAL", static_cast<int64_t>(attention_.causal))
      .scalar("scale", attention_.scale)
      .index("batches", query_.size(0))
      .index("heads", query_.size(1))
      .index("queries", query_.size(2))
      .index("keys", key_.size(2))
      .index("heads_per_key", attention_.heads_per_key())
      .index("key_width", key_width())
      .index("value_width", value_width());
}

Outputs::Outputs(const Operands& operands, int64_t chunks)
    : features_(operands.attention().value.size(3)),
      chunks_(chunks),
      result_(allocate_like(operands.attention().query, operands.value_width())),
      logsumexp_(allocate_tensor(result_.sizes().slice(0, 3), at::kFloat)) {
  if (chunks > 1) {
    partials_ = allocate_tensor(
        {result_.size(0), result_.size(1), result_.size(2), chunks, result_.size(3) + 4},
        at::kFloat);
  }
}

void Outputs::bind(Launch& launch) const {
  launch.index("chunks", chunks_);
  if (chunks_ > 1) {
    launch.result("partials", partials_, Describe::Strides);
  } else {
    launch.result("result", result_, Describe::Strides)
        .result("logsumexp", logsumexp_, Describe::Address);
  }
}

void Outputs::merge_chunks() const {
  const auto fours = static_cast<uint64_t>(result_.size(3) / 4);
  const int64_t lanes = std::max<int64_t>(16, static_cast<int64_t>(std::bit_ceil(fours)));
  // A thread loads four chunks at once.
  const int64_t teams = chunks_ <= 8 ? 1 : kWorkgroupSize / lanes;
  Launch("ops/flash/merge.comp", result_.scalar_type())
      .define("LANES", lanes)
      .define("TEAMS", teams)
      .input("partials", partials_, Describe::Address)
      .result("result", result_)
      .result("logsumexp", logsumexp_, Describe::Address)
      .index("chunks", chunks_)
      .run(logsumexp_.numel() * teams * lanes);
}

std::tuple<at::Tensor, at::Tensor> Outputs::finish() const {
  if (chunks_ > 1) {
    merge_chunks();
  }
  return {without_padding(result_, features_), logsumexp_};
}

}  // namespace torch_vk::ops::flash
