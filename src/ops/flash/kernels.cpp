#include "ops/flash/kernels.h"

#include <c10/core/DeviceGuard.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <limits>

#include "backend/allocator.h"
#include "ops/flash/decoding.h"
#include "ops/flash/operands.h"
#include "ops/flash/tiling.h"

namespace torch_vk::ops::flash {
namespace {

constexpr int64_t kSpanRows = 32;
constexpr FaultKind kBadModifier{FaultKind::Raises::IndexError,
                                 "score_mod or mask_mod has divided by 0, or its index {value} is "
                                 "out of bounds for size {limit}"};

int64_t vector_width_for(const Attention& attention) {
  return matrix_layout(attention.query.scalar_type()) ? 8 : 4;
}

/// Where a mask lets the held rows see anything; see mask_spans.comp. Undefined if there is too
/// little to skip to pay for a launch.
at::Tensor find_spans(const View& mask, bool by_keys) {
  if (!mask.defined() || mask.numel() < tuning().attention_span_min_scores ||
      std::max(mask.sizes[2], mask.sizes[3]) > std::numeric_limits<int32_t>::max() / 2) {
    return {};
  }
  View distinct = by_keys ? mask.transpose(2, 3) : mask;
  for (int64_t dim = 0; dim < 3; ++dim) {
    distinct.sizes[dim] = distinct.strides[dim] == 0 ? 1 : distinct.sizes[dim];
  }
  const at::Tensor spans = allocate_tensor(
      {distinct.sizes[0], distinct.sizes[1], ceil_div(distinct.sizes[2], kSpanRows), 4}, at::kInt);
  Launch launch("ops/flash/mask_spans.comp", at::kFloat);
  bind_mask(launch, distinct, Describe::Shape);
  launch.define("SPAN_ROWS", kSpanRows)
      .result("spans", spans, Describe::Address)
      .run_workgroups(spans.numel() / 4);
  return spans;
}

Source source_for(const Attention& attention, Source file) {
  if (attention.flex) {
    file.text = Literal::interned(c10::str(c10::Join("\n", attention.flex->code), "\n#include \"",
                                           file.name.c_str(), "\"\n"));
  }
  return file;
}

void bind_flex(Launch& launch, const Flex& flex, at::IntArrayRef shape, Pass pass,
               const Tiling& tiling) {
  const auto holds_whole = [&](int64_t dim, int64_t length) {
    return flex.block_size[dim] % length == 0 || flex.blocks.size(2 + dim) == 1;
  };
  const int64_t held = holds_keys(pass) ? 1 : 0;
  for (size_t i = 0; i < flex.captured.size(); ++i) {
    launch.input(Literal::interned(c10::str("captured", i)), flex.captured[i]);
  }
  launch
      .define("TILES_IN_BLOCKS", static_cast<int64_t>(holds_whole(held, tiling.rows) &&
                                                      holds_whole(1 - held, tiling.tile)))
      .input(
          "blocks",
          View(flex.blocks).expand({shape[0], shape[1], flex.blocks.size(2), flex.blocks.size(3)}),
          Describe::Strides)
      .divisors("block_size", flex.block_size)
      .words("numbers", flex.numbers)
      .may_fault(kBadModifier);
}

void run_tiles(Launch& launch, const Operands& operands, Pass pass, const Tiling& tiling,
               const at::Tensor& spans, int64_t chunks = 1) {
  const Attention& attention = operands.attention();
  const auto shape = attention.score_shape();
  if (spans.defined()) {
    const int64_t strips = ceil_div(shape[holds_keys(pass) ? 3 : 2], kSpanRows);
    launch.define("SPAN_ROWS", kSpanRows)
        .input("spans", View(spans).expand({shape[0], shape[1], strips, 4}), Describe::Strides);
  }
  if (operands.mask().defined()) {
    launch.define("MASK_VECTOR", static_cast<int64_t>(operands.mask().is_vectorizable(3, 4)));
  }
  // The FMA loop hardly notices the masking.
  const bool has_plain_tiles = !operands.mask().defined() || spans.defined();
  launch.define("PLAIN_LOOP", static_cast<int64_t>(tiling.layout && has_plain_tiles &&
                                                   tuning().attention_plain_loop != 0));
  tiling.describe_to(launch);
  operands.bind(launch);
  if (attention.flex) {
    bind_flex(launch, *attention.flex, shape, pass, tiling);
  }
  // The lengths of a jagged batch are not known here, and count as equal.
  const int64_t scores =
      c10::multiply_integers(shape) / std::max<int64_t>(attention.sequences(), 1);
  launch.run_workgroups(count_workgroups(attention, pass, tiling) * chunks, tiling.workgroup_size,
                        {terms_per_score(pass, tiling) * scores,
                         tiling.layout ? Throughput::MatrixUnits : Throughput::Tiles});
}

/// The streamed sequence is split if the held one alone would leave compute units idle.
int64_t count_chunks(const Attention& attention, Pass pass, const Tiling& tiling) {
  constexpr int64_t kShortestChunk = 4;
  const int64_t tiles = ceil_div(attention.score_shape()[holds_keys(pass) ? 2 : 3], tiling.tile);
  const int64_t steps = tiles * (holds_keys(pass) ? attention.heads_per_key() : 1);
  if (steps <= tuning().attention_unsplit_steps || attention.sequences() > 0) {
    return 1;
  }
  // Under a causal mask, the longest workgroup takes twice as long as the mean.
  const int64_t wanted =
      (attention.causal ? 2 : 1) * tuning().attention_workgroups_per_unit * tuning().compute_units;
  return std::clamp<int64_t>(wanted / count_workgroups(attention, pass, tiling), 1,
                             std::min(tiles, ceil_div(steps, kShortestChunk)));
}

void sum_chunks(const View& partials, const View& grad_key, const View& grad_value) {
  View fours = grad_key;
  fours.sizes[3] = partials.sizes[4] / 4;
  Launch("ops/flash/sum_chunks.comp", grad_key.dtype)
      .input("partials", partials, Describe::Strides)
      .result("grad_key", grad_key, Describe::Strides)
      .result("grad_value", grad_value, Describe::Strides)
      .index("chunks", partials.sizes[3])
      .index("key_width", grad_key.sizes[3])
      .run_over(fours);
}

void gather_by_keys(const Operands& operands, const View& upstream, const View& statistics,
                    const at::Tensor& spans, const View& grad_key, const View& grad_value) {
  const Attention& attention = operands.attention();
  const int64_t features = operands.key_width() + operands.value_width();
  // A thread of the FMA loop has twice the rows of one on matrix units.
  const int64_t room = matrix_layout(grad_key.dtype) ? 2 : 1;
  const bool together = features <= room * tuning().attention_head_for_two_sums;
  const Pass first_pass = together ? Pass::GradKeyAndValue : Pass::GradKey;
  const int64_t chunks = count_chunks(attention, first_pass, choose_tiling(attention, first_pass));
  const View::Extents& sizes = grad_key.sizes;
  const at::Tensor partials =
      chunks > 1 ? allocate_tensor({sizes[0], sizes[1], sizes[2], chunks, features}, at::kFloat)
                 : at::Tensor();
  const auto run = [&](Pass pass) {
    Launch launch(source_for(attention, "ops/flash/grad_key_value.comp"), grad_key.dtype);
    launch.define("SUMS_KEYS", static_cast<int64_t>(sums_keys(pass)))
        .define("SUMS_VALUES", static_cast<int64_t>(sums_values(pass)))
        .input("grad", upstream, Describe::Strides)
        .input("statistics", statistics, Describe::Address);
    if (chunks > 1) {
      launch.output("partials", partials, Describe::Strides).index("chunks", chunks);
    } else {
      launch.result("grad_key", sums_keys(pass) ? grad_key : View(), Describe::Strides)
          .result("grad_value", sums_values(pass) ? grad_value : View(), Describe::Strides);
    }
    run_tiles(launch, operands, pass, choose_tiling(attention, pass), spans, chunks);
  };
  run(first_pass);
  if (!together) {
    run(Pass::GradValue);
  }
  if (chunks > 1) {
    sum_chunks(partials, grad_key, grad_value);
  }
}

}  // namespace

bool is_worth_fusing(const Attention& attention) {
  const c10::DeviceGuard device(attention.query.device());
  const bool counts_launches = tuning().attention_counts_launches != 0;
  if (counts_launches && is_decoding(attention)) {
    return true;
  }
  const Tiling tiling = choose_tiling(attention, Pass::Forward);
  const int64_t queries = attention.query.size(2);
  const int64_t keys = attention.key.size(2);
  const int64_t steps = ceil_div(keys, tiling.tile);
  const int64_t rows = ceil_div(queries, tiling.rows) * tiling.rows;
  if (4 * queries * keys >= rows * steps * tiling.tile) {
    return true;
  }
  // Even empty tiles cost matrix units less than the composed attention's float32 copies.
  const int64_t turns =
      ceil_div(count_workgroups(attention, Pass::Forward, tiling), tuning().compute_units);
  return counts_launches &&
         (tiling.layout || turns * steps * tiling.key_head <= tuning().attention_few_fma_features);
}

std::tuple<at::Tensor, at::Tensor> attend(const Attention& attention) {
  if (is_decoding(attention)) {
    return decode(attention);
  }
  const Operands operands(attention, vector_width_for(attention));
  const Tiling tiling = choose_tiling(attention, Pass::Forward);
  const int64_t chunks = count_chunks(attention, Pass::Forward, tiling);
  const Outputs outputs(operands, chunks);
  const bool defers_scale = !attention.mask.defined() &&
                            (!attention.flex || attention.flex->keeps_scores()) &&
                            static_cast<float>(attention.scale) > 1e-30F;
  Launch launch(source_for(attention, "ops/flash/forward.comp"), attention.query.scalar_type());
  outputs.bind(launch.define("DEFERS_SCALE", static_cast<int64_t>(defers_scale)));
  run_tiles(launch, operands, Pass::Forward, tiling, find_spans(operands.mask(), /*by_keys=*/false),
            chunks);
  return outputs.finish();
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> attend_backward(const Attention& attention,
                                                               const at::Tensor& grad,
                                                               const at::Tensor& result,
                                                               const at::Tensor& logsumexp,
                                                               const View& grad_logsumexp) {
  const Operands operands(attention, vector_width_for(attention));
  const at::Tensor& query = attention.query;
  const at::Tensor upstream = operands.vectorized(grad);
  const at::Tensor packed_result = operands.vectorized(result);
  const at::Tensor dense_logsumexp = logsumexp.contiguous();
  const at::Tensor statistics = allocate_tensor(
      {query.size(0), query.size(1), 2, (ceil_div(query.size(2), 4) + attention.sequences()) * 4},
      at::kFloat);
  const at::Tensor grad_query = allocate_like(query, operands.key_width());
  const at::Tensor grad_key = allocate_like(attention.key, operands.key_width());
  const at::Tensor grad_value = allocate_like(attention.value, operands.value_width());
  const at::Tensor query_spans = find_spans(operands.mask(), /*by_keys=*/false);
  const at::Tensor key_spans = find_spans(operands.mask(), /*by_keys=*/true);

  Launch by_queries(source_for(attention, "ops/flash/grad_query.comp"), query.scalar_type());
  by_queries.input("grad", upstream, Describe::Strides)
      .input("result", packed_result, Describe::Strides)
      .input("logsumexp", dense_logsumexp, Describe::Address)
      .input("grad_logsumexp", grad_logsumexp, Describe::Strides)
      .output("statistics", statistics, Describe::Address)
      .output("grad_query", grad_query, Describe::Strides);
  run_tiles(by_queries, operands, Pass::GradQuery, choose_tiling(attention, Pass::GradQuery),
            query_spans);

  gather_by_keys(operands, upstream, statistics, key_spans, grad_key, grad_value);
  return {without_padding(grad_query, query.size(3)), without_padding(grad_key, query.size(3)),
          without_padding(grad_value, attention.value.size(3))};
}

at::Tensor dropout_factors(const Attention& attention) {
  const at::Tensor factors = allocate_tensor(attention.score_shape(), at::kFloat);
  Launch launch("ops/flash/dropout.comp", at::kFloat);
  bind_dropout(launch, attention);
  launch.index("heads", factors.size(1))
      .index("queries", factors.size(2))
      .index("keys", factors.size(3))
      .output("factors", factors, Describe::Strides)
      .run_over(factors);
  return factors;
}

}  // namespace torch_vk::ops::flash
