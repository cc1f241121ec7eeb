#include "ops/flash/kernels.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "backend/allocator.h"
#include "kernel/current_device.h"
#include "kernel/launch.h"

namespace torch_vk::ops::flash {
namespace {

constexpr int64_t kSmallestHead = 32;

int64_t cooperative_bytes(const Tiling& tiling, int64_t tile) {
  const int64_t streamed = 2 * tile * (tiling.head + 8) * 2;
  const int64_t scores_and_weights = tiling.rows * (2 * tiling.mma_size + 8) * 4;
  return streamed + scores_and_weights + 4 * (tiling.workgroup_size + 2 * tile);
}

std::optional<Tiling> cooperative_tiling(at::ScalarType dtype, int64_t head) {
  constexpr int64_t kSubgroups = 4;
  const gpu::Capabilities& capabilities = current_device().capabilities();
  const int64_t mma_size =
      dtype == at::kHalf ? tuning().float16_mma_size : tuning().bfloat16_mma_size;
  const int64_t subgroup = capabilities.subgroup_size;
  // Each lane takes whole vec4s from one row of a matrix.
  if (dtype == at::kFloat || subgroup < mma_size || 4 * subgroup > mma_size * mma_size) {
    return std::nullopt;
  }
  Tiling tiling{.mma_size = mma_size,
                .rows = kSubgroups * mma_size,
                .tile = 2 * mma_size,
                .workgroup_size = kSubgroups * subgroup};
  // Every thread must get a vector of a tile.
  tiling.head = std::max(head, 8 * tiling.workgroup_size / tiling.tile);
  const auto side_by_side = [&](int64_t tile) {
    return std::min<int64_t>(2, capabilities.shared_memory_bytes / cooperative_bytes(tiling, tile));
  };
  // A second workgroup is worth more than long tiles.
  const bool longer = side_by_side(2 * tiling.tile) == side_by_side(tiling.tile) &&
                      tuning().attention_long_tiles != 0;
  tiling.forward_tile = (longer ? 2 : 1) * tiling.tile;
  return side_by_side(tiling.tile) > 0 ? std::optional(tiling) : std::nullopt;
}

Tiling fma_tiling(int64_t head) {
  constexpr int64_t kLargeTileBytes = int64_t{28} << 10;
  const bool fits = current_device().capabilities().shared_memory_bytes >= kLargeTileBytes;
  const int64_t rows = fits ? tuning().attention_fma_rows : 32;
  return {
      .head = head, .rows = rows, .tile = rows, .forward_tile = rows, .workgroup_size = 2 * rows};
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
    launch.scalar("philox_seed", attention.philox.seed, at::kUInt64)
        .scalar("philox_offset", attention.philox.offset, at::kUInt64)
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
        tiling_(choose_tiling(attention.query, attention.value)),
        query_(vectorized(attention.query)),
        key_(vectorized(attention.key)),
        value_(vectorized(attention.value)) {}

  const Tiling& tiling() const { return tiling_; }
  int64_t key_width() const { return key_.size(3); }
  int64_t value_width() const { return value_.size(3); }

  /// The tensor itself if its rows are whole aligned vectors, and otherwise a padded copy.
  at::Tensor vectorized(const at::Tensor& tensor) const {
    const int64_t width = tiling_.mma_size > 0 ? 8 : 4;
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
    if (tiling_.mma_size > 0) {
      launch.define("MMA_SIZE", tiling_.mma_size).require_full_subgroups();
    }
    if (attention_.mask.defined()) {
      const View mask = View(attention_.mask).expand(shape);
      launch.define("MASK_VECTOR", static_cast<int64_t>(mask.is_vectorizable(3, 4)))
          .input("mask", mask, Describe::Strides);
    }
    const bool unroll = tiling_.mma_size == 0 || tuning().unroll_matrix_loops != 0;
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
        .run_workgroups(held.size(0) * held.size(1) * ceil_div(held.size(2), tiling_.rows),
                        tiling_.workgroup_size,
                        {products * tiling_.head * c10::multiply_integers(shape),
                         tiling_.mma_size > 0 ? Throughput::MatrixUnits : Throughput::Tiles});
  }

 private:
  const Attention& attention_;
  Tiling tiling_;
  at::Tensor query_;
  at::Tensor key_;
  at::Tensor value_;
};

}  // namespace

Tiling choose_tiling(const at::Tensor& query, const at::Tensor& value) {
  const auto features =
      static_cast<uint64_t>(std::max({query.size(3), value.size(3), kSmallestHead}));
  const auto head = static_cast<int64_t>(std::bit_ceil(features));
  return cooperative_tiling(query.scalar_type(), head).value_or(fma_tiling(head));
}

std::tuple<at::Tensor, at::Tensor> attend(const Attention& attention) {
  const Operands operands(attention);
  const at::Tensor& query = attention.query;
  const at::Tensor result = allocate_like(query, operands.value_width());
  const at::Tensor logsumexp = allocate_tensor(query.sizes().slice(0, 3), at::kFloat);
  Launch launch("ops/flash/forward.comp", query.scalar_type());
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
  const at::Tensor upstream = operands.vectorized(grad);
  const at::Tensor packed_result = operands.vectorized(result);
  const at::Tensor dense_logsumexp = logsumexp.contiguous();
  const at::Tensor statistics = allocate_tensor(
      {query.size(0), query.size(1), 2, ceil_div(query.size(2), tiling.rows) * tiling.rows},
      at::kFloat);
  const at::Tensor grad_query = allocate_like(query, operands.key_width());
  const at::Tensor grad_key = allocate_like(attention.key, operands.key_width());
  const at::Tensor grad_value = allocate_like(attention.value, operands.value_width());

  Launch by_queries("ops/flash/grad_query.comp", query.scalar_type());
  by_queries.input("grad", upstream, Describe::Strides)
      .input("result", packed_result, Describe::Strides)
      .input("logsumexp", dense_logsumexp, Describe::Address)
      .output("statistics", statistics, Describe::Strides)
      .output("grad_query", grad_query, Describe::Strides);
  operands.run(by_queries, query, tiling.tile, /*products=*/3);

  const auto run_by_keys = [&](const View& for_key, const View& for_value) {
    Launch launch("ops/flash/grad_key_value.comp", query.scalar_type());
    launch.input("grad", upstream, Describe::Strides)
        .input("statistics", statistics, Describe::Strides)
        .output("grad_key", for_key, Describe::Strides)
        .output("grad_value", for_value, Describe::Strides);
    operands.run(launch, attention.key, tiling.tile, /*products=*/4);
  };
  if (tiling.head <= tuning().attention_head_for_two_sums) {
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
  Launch launch("ops/flash/dropout.comp", at::kFloat);
  bind_scores(launch, attention).output("factors", factors, Describe::Strides).run_over(factors);
  return factors;
}

}  // namespace torch_vk::ops::flash
