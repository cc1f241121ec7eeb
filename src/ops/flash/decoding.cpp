#include "ops/flash/decoding.h"

#include <algorithm>
#include <bit>

#include "kernel/current_device.h"
#include "ops/flash/layout.h"
#include "ops/flash/operands.h"

namespace torch_vk::ops::flash {
namespace {

int64_t power_of_two_from(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

}  // namespace

bool is_decoding(const Attention& attention) {
  const int64_t queries = attention.query.size(2);
  return attention.dropout == 0 && attention.sequences() == 0 && !attention.flex &&
         queries <= tuning().attention_decoding_queries &&
         (queries <= tuning().attention_decoding_queries_beside_mma ||
          !matrix_layout(attention.query.scalar_type()));
}

std::tuple<at::Tensor, at::Tensor> decode(const Attention& attention) {
  constexpr int64_t kKeysPerTeam = 4;
  constexpr int64_t kLongestChunk = int64_t{1} << 20;
  const at::Tensor& key = attention.key;
  const int64_t vector_width = 16 / key.element_size();
  const Operands operands(attention, vector_width);
  const int64_t width = std::max(operands.key_width(), operands.value_width());
  const int64_t lanes = std::max<int64_t>(4, power_of_two_from(width / vector_width));
  const int64_t queries = attention.query.size(2);
  const int64_t keys = attention.causal ? std::min(queries, key.size(2)) : key.size(2);
  const int64_t all_rows = attention.heads_per_key() * queries;
  const int64_t key_heads = key.size(0) * key.size(1);
  const auto step_of = [&](int64_t threads) { return threads / lanes * kKeysPerTeam; };
  const auto must_split = [&](int64_t threads) {
    return ceil_div(keys, step_of(threads)) > tuning().attention_unsplit_steps;
  };
  // A larger workgroup may save the launch that merges chunks.
  int64_t threads = std::max(lanes, tuning().attention_decoding_threads);
  if (must_split(threads) && !must_split(kWorkgroupSize) &&
      key_heads * all_rows <= tuning().compute_units) {
    threads = kWorkgroupSize;
  }
  const int64_t step = step_of(threads);
  const int64_t steps = ceil_div(keys, step);

  // Rows share their reads, unless the keys are too few to be worth splitting and units would idle.
  const bool splits = must_split(threads);
  const int64_t bytes_per_row = (threads + 1 + threads / lanes) * 16;
  int64_t rows = std::min(power_of_two_from(all_rows), tuning().attention_decoding_rows);
  while (rows > 1 &&
         ((!splits && 2 * key_heads * ceil_div(all_rows, rows) <= tuning().compute_units) ||
          rows * bytes_per_row >= current_device().capabilities().shared_memory_bytes)) {
    rows /= 2;
  }
  const int64_t workgroups = key_heads * ceil_div(all_rows, rows);
  const int64_t wanted = tuning().attention_decoding_workgroups_per_unit * tuning().compute_units;
  const int64_t parts = splits ? std::max<int64_t>(1, wanted / workgroups) : 1;
  const int64_t chunk_keys = std::min(ceil_div(steps, parts) * step, kLongestChunk);
  const int64_t chunks = ceil_div(keys, chunk_keys);

  const Outputs outputs(operands, chunks);
  Launch launch("ops/flash/decode.comp", key.scalar_type());
  launch.define("ROWS", rows).define("LANES", lanes).index("chunk_keys", chunk_keys);
  outputs.bind(launch);
  operands.bind(launch);
  launch.run_workgroups(workgroups * chunks, threads,
                        {2 * workgroups * rows * keys * width, Throughput::WideTiles});
  return outputs.finish();
}

}  // namespace torch_vk::ops::flash
