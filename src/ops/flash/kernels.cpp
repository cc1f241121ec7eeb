#include "ops/flash/kernels.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "backend/allocator.h"
#include "backend/current_device.h"
#include "backend/launch.h"

namespace torch_vk::ops::flash {
namespace {

constexpr int64_t kSmallestHead = 32;
/// Past this, the sums of both key and value no longer fit in registers.
constexpr int64_t kLargestHeadForTwoSums = 64;

int64_t cooperative_bytes(const Tiling& tiling, int64_t tile) {
  const int64_t streamed = 2 * tile * (tiling.head + 8) * 2;
  const int64_t scores_and_weights = tiling.rows * (2 * tiling.side + 8) * 4;
  return streamed + scores_and_weights + 4 * (tiling.group_size + 2 * tile);
}

std::optional<Tiling> cooperative_tiling(at::ScalarType dtype, int64_t head,
                                         const gpu::Capabilities& capabilities) {
  constexpr int64_t kSubgroups = 4;
  const int64_t side =
      dtype == at::kHalf ? capabilities.float16_matrix_side : capabilities.bfloat16_matrix_side;
  const int64_t subgroup = capabilities.subgroup_size;
  // Each lane takes whole fours from one row of a matrix.
  if (dtype == at::kFloat || subgroup < side || 4 * subgroup > side * side) {
    return std::nullopt;
  }
  Tiling tiling{.side = side,
                .rows = kSubgroups * side,
                .tile = 2 * side,
                .group_size = kSubgroups * subgroup};
  // Every thread must get a packet of a tile.
  tiling.head = std::max(head, 8 * tiling.group_size / tiling.tile);
  const auto side_by_side = [&](int64_t tile) {
    return std::min<int64_t>(2, capabilities.shared_memory_bytes / cooperative_bytes(tiling, tile));
  };
  // A second workgroup is worth more than long tiles, which a software driver is slow to compile.
  const bool longer =
      side_by_side(2 * tiling.tile) == side_by_side(tiling.tile) && !capabilities.software;
  tiling.forward_tile = (longer ? 2 : 1) * tiling.tile;
  return side_by_side(tiling.tile) > 0 ? std::optional(tiling) : std::nullopt;
}

Tiling fma_tiling(int64_t head, const gpu::Capabilities& capabilities) {
  constexpr int64_t kLargeTileBytes = int64_t{28} << 10;
  const bool large = capabilities.shared_memory_bytes >= kLargeTileBytes && !capabilities.software;
  const int64_t rows = large ? 64 : 32;
  return {.head = head, .rows = rows, .tile = rows, .forward_tile = rows, .group_size = 2 * rows};
}

/// A dense tensor with its features innermost, and the other dimensions in the order of `like`'s.
/// Heads that were split from one projection can then be merged again without a copy.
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

Launch& bind_scores(Launch& launch, const Attention& attention) {
  if (attention.dropout > 0) {
    constexpr double kDraws = 1 << 16;
    launch.scalar("philox_seed", attention.stream.seed, at::kUInt64)
        .scalar("philox_offset", attention.stream.offset, at::kUInt64)
        .scalar("drop_below", std::lround(attention.dropout * kDraws), at::kInt)
        .scalar("kept_scale", attention.dropout < 1 ? 1 / (1 - attention.dropout) : 0);
  }
  return launch.index("heads", attention.query.size(1))
      .index("queries", attention.query.size(2))
      .index("keys", attention.key.size(2));
}

std::array<int64_t, 4> score_shape(const Attention& attention) {
  const at::Tensor& query = attention.query;
  return {query.size(0), query.size(1), query.size(2), attention.key.size(2)};
}

/// The operands as the kernels read them, and what all launches share.
class Operands {
 public:
  explicit Operands(const Attention& attention)
      : attention_(attention),
        tiling_(choose_tiling(attention.query, attention.value, current_device().capabilities())),
        query_(in_packets(attention.query)),
        key_(in_packets(attention.key)),
        value_(in_packets(attention.value)) {}

  const Tiling& tiling() const { return tiling_; }
  int64_t key_width() const { return key_.size(3); }
  int64_t value_width() const { return value_.size(3); }

  /// The tensor itself if its rows are whole aligned packets, and otherwise a padded copy.
  at::Tensor in_packets(const at::Tensor& tensor) const {
    const int64_t width = tiling_.side > 0 ? 8 : 4;
    if (View(tensor).is_vectorizable(3, width)) {
      return tensor;
    }
    const int64_t features = tensor.size(3);
    const at::Tensor copy = allocate_like(tensor, ceil_div(features, width) * width);
    (copy.size(3) == features ? copy : copy.zero_().narrow(3, 0, features)).copy_(tensor);
    return copy;
  }

  /// Runs a workgroup for each `rows` of `held`. `products` counts those that a score takes part
  /// in.
  void run(Launch& launch, const at::Tensor& held, int64_t tile, int64_t products) const {
    const auto shape = score_shape(attention_);
    if (tiling_.side > 0) {
      launch.define("SIDE", tiling_.side)
          .define("SUBGROUP_SIZE", launch.capabilities().subgroup_size);
    }
    if (attention_.mask.defined()) {
      const View mask = View(attention_.mask).expand(shape);
      launch.define("MASK_VECTOR", static_cast<int64_t>(mask.is_vectorizable(3, 4)))
          .input("mask", mask, Describe::Strides);
    }
    // A software driver is slow to compile unrolled matrix operations.
    const bool unroll = tiling_.side == 0 || !launch.capabilities().software;
    launch.define("HEAD", tiling_.head)
        .define("ROWS", tiling_.rows)
        .define("TILE", tile)
        .define("UNROLL", static_cast<int64_t>(unroll))
        .input("query", query_, Describe::Strides)
        .input("key", key_, Describe::Strides)
        .input("value", value_, Describe::Strides);
    bind_scores(launch, attention_)
        .scalar("scale", attention_.scale)
        .index("batches", shape[0])
        .index("heads_per_key", shape[1] / key_.size(1))
        .index("lookahead", attention_.causal ? 0 : shape[3])
        .index("key_width", key_width())
        .index("value_width", value_width())
        .run_groups(held.size(0) * held.size(1) * ceil_div(held.size(2), tiling_.rows),
                    tiling_.group_size,
                    {products * tiling_.head * c10::multiply_integers(shape),
                     tiling_.side > 0 ? Pace::MatrixUnits : Pace::Tiles});
  }

 private:
  const Attention& attention_;
  Tiling tiling_;
  at::Tensor query_;
  at::Tensor key_;
  at::Tensor value_;
};

}  // namespace

Tiling choose_tiling(const at::Tensor& query, const at::Tensor& value,
                     const gpu::Capabilities& capabilities) {
  const auto features =
      static_cast<uint64_t>(std::max({query.size(3), value.size(3), kSmallestHead}));
  const auto head = static_cast<int64_t>(std::bit_ceil(features));
  return cooperative_tiling(query.scalar_type(), head, capabilities)
      .value_or(fma_tiling(head, capabilities));
}

std::tuple<at::Tensor, at::Tensor> attend(const Attention& attention) {
  const Operands operands(attention);
  const at::Tensor& query = attention.query;
  const at::Tensor result = allocate_like(query, operands.value_width());
  const at::Tensor logsumexp = allocate_tensor(query.sizes().slice(0, 3), at::kFloat);
  Launch launch("flash/forward.comp", query.scalar_type());
  launch.output("result", result, Describe::Strides)
      .output("logsumexp", logsumexp, Describe::Address);
  operands.run(launch, query, operands.tiling().forward_tile, /*products=*/2);
  return {without_padding(result, attention.value.size(3)), logsumexp};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> attend_backward(const Attention& attention,
                                                               const at::Tensor& grad,
                                                               const at::Tensor& result,
                                                               const at::Tensor& logsumexp) {
  const Operands operands(attention);
  const Tiling& tiling = operands.tiling();
  const at::Tensor& query = attention.query;
  const at::Tensor upstream = operands.in_packets(grad);
  const at::Tensor packed_result = operands.in_packets(result);
  const at::Tensor dense_logsumexp = logsumexp.contiguous();
  const at::Tensor statistics = allocate_tensor(
      {query.size(0), query.size(1), 2, ceil_div(query.size(2), tiling.rows) * tiling.rows},
      at::kFloat);
  const at::Tensor grad_query = allocate_like(query, operands.key_width());
  const at::Tensor grad_key = allocate_like(attention.key, operands.key_width());
  const at::Tensor grad_value = allocate_like(attention.value, operands.value_width());

  Launch by_queries("flash/grad_query.comp", query.scalar_type());
  by_queries.input("grad", upstream, Describe::Strides)
      .input("result", packed_result, Describe::Strides)
      .input("logsumexp", dense_logsumexp, Describe::Address)
      .output("statistics", statistics, Describe::Strides)
      .output("grad_query", grad_query, Describe::Strides);
  operands.run(by_queries, query, tiling.tile, /*products=*/3);

  const auto run_by_keys = [&](const View& for_key, const View& for_value) {
    Launch launch("flash/grad_key_value.comp", query.scalar_type());
    launch.input("grad", upstream, Describe::Strides)
        .input("statistics", statistics, Describe::Strides)
        .output("grad_key", for_key, Describe::Strides)
        .output("grad_value", for_value, Describe::Strides);
    operands.run(launch, attention.key, tiling.tile, /*products=*/4);
  };
  if (tiling.head <= kLargestHeadForTwoSums) {
    run_by_keys(grad_key, grad_value);
  } else {
    run_by_keys(grad_key, {});
    run_by_keys({}, grad_value);
  }
  return {without_padding(grad_query, query.size(3)), without_padding(grad_key, query.size(3)),
          without_padding(grad_value, attention.value.size(3))};
}

at::Tensor dropout_factors(const Attention& attention) {
  const at::Tensor factors = allocate_tensor(score_shape(attention), at::kFloat);
  Launch launch("flash/dropout.comp", at::kFloat);
  bind_scores(launch, attention).output("factors", factors, Describe::Strides).run_over(factors);
  return factors;
}

}  // namespace torch_vk::ops::flash
