#include "engines/reduce/reduce.h"

#include <algorithm>

#include "backend/allocator.h"
#include "engines/elementwise/broadcasts.h"
#include "engines/reduce/team.h"

namespace torch_vk {
namespace {

/// No reducer's total is larger.
constexpr int64_t kTotalBytes = 32;

enum class Stage : uint8_t { Whole, Partial, Final };

Literal macro_of(Reducer reducer) {
  static constexpr std::array<Literal, 11> kMacros = {
      "REDUCE_SUM",     "REDUCE_PRODUCT", "REDUCE_XOR",
      "REDUCE_MAX",     "REDUCE_MIN",     "REDUCE_ARGMAX",
      "REDUCE_ARGMIN",  "REDUCE_MOMENTS", "REDUCE_SCALED_MOMENTS",
      "REDUCE_SQUARES", "REDUCE_SUM_PAIR"};
  return kMacros.at(static_cast<size_t>(reducer));
}

/// The iterator puts the reduced dimensions first.
struct Shape {
  at::DimVector sizes;
  int64_t reduced_rank = 0;
  int64_t length = 1;
  int64_t rows = 1;
  bool strided = false;

  explicit Shape(const at::TensorIteratorBase& iter) {
    const View out = operand_view(iter, 0);
    const View in = operand_view(iter, iter.noutputs());
    sizes.assign(out.sizes.begin(), out.sizes.end());
    while (reduced_rank < out.rank() && out.strides[reduced_rank] == 0) {
      length *= sizes[reduced_rank++];
    }
    for (int64_t dim = reduced_rank; dim < out.rank(); ++dim) {
      TORCH_CHECK(out.strides[dim] != 0 || sizes[dim] <= 1, "a reduction's output overlaps itself");
      rows *= sizes[dim];
    }
    strided = reduced_rank < in.rank() && in.strides[reduced_rank] < in.strides[0];
  }
};

/// How many elements a load fetches from one row, and from how many rows.
struct Vector {
  int64_t along = 1;
  int64_t across = 1;
};

Vector choose_vector(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Shape& shape) {
  const int64_t dim = shape.strided ? shape.reduced_rank : 0;
  if (shape.reduced_rank == 0 || !has_wide_inputs(iter, dtype, dim)) {
    return {};
  }
  return shape.strided ? Vector{.across = kVectorWidth} : Vector{.along = kVectorWidth};
}

/// Into how many pieces to cut each row, so that a few long ones still fill the device.
int64_t count_pieces(const Teams& teams, int64_t length) {
  constexpr int64_t kMaxElementsPerThread = 4096;  // bounds the rounding error of a running sum
  const int64_t per_thread = ceil_div(length, teams.size());
  const int64_t to_fill =
      tuning().reduce_workgroups_per_unit * tuning().compute_units / teams.workgroups();
  return std::max({int64_t{1},
                   std::min(to_fill, per_thread / tuning().reduce_min_elements_per_thread),
                   ceil_div(per_thread, kMaxElementsPerThread)});
}

/// Larger teams leave fewer strided rows side by side, and so read narrower stretches. For a small
/// tensor that costs less than a second launch.
Teams choose_teams(int64_t rows, int64_t loads, bool strided) {
  constexpr int64_t kFewestSideBySide = 4;
  const Teams usual(rows, loads, strided);
  Teams teams = usual;
  while (count_pieces(teams, loads) > 1) {
    if (teams.size() * kFewestSideBySide >= kWorkgroupSize) {
      return usual;
    }
    teams.grow();
  }
  return teams.workgroups() <= 2 * tuning().compute_units ? teams : usual;
}

/// How many loads a thread has under way at once, if it has `loads` to do.
int64_t batch_of(int64_t loads) {
  return loads >= tuning().loads_in_flight ? tuning().loads_in_flight : 1;
}

}  // namespace

void reduce(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Reduction& reduction,
            std::initializer_list<NamedScalar> scalars,
            c10::function_ref<void(Launch&)> bind_result) {
  if (iter.tensor_base(0).numel() == 0) {
    return;
  }
  const Shape shape(iter);
  const auto start = [&](Stage stage, const Teams& teams, const Vector& vector, int64_t loads) {
    Launch launch("engines/reduce/reduce.comp", dtype);
    launch.define(macro_of(reduction.reducer), 1)
        .define("READS_PARTIALS", static_cast<int64_t>(stage == Stage::Final))
        .define("WRITES_PARTIALS", static_cast<int64_t>(stage == Stage::Partial))
        .define("BATCH", batch_of(loads / teams.size()))
        .define_text("RESULT", reduction.result)
        .define("ALONG", vector.along)
        .define("ACROSS", vector.across)
        .define("RANK", std::ssize(shape.sizes))
        .define("REDUCED_RANK", shape.reduced_rank)
        .divisors("shape", shape.sizes)
        .index("rows", shape.rows)
        .index("row_length", shape.length);
    if (vector.along * vector.across > 1) {
      const int64_t dim = vector.along > 1 ? 0 : shape.reduced_rank;
      launch.define("BROADCAST_INPUTS", broadcast_inputs(iter, dim, dim + 1))
          .define("SHARED_INPUTS", broadcast_inputs(iter, 0, shape.reduced_rank));
    }
    if (bind_result && stage != Stage::Partial) {
      bind_result(launch);
    }
    reduction.element.bind(launch);
    teams.bind(launch);
    bind_operands(launch, iter);
    for (const auto& [name, value] : scalars) {
      launch.scalar(name, value);
    }
    return launch;
  };

  const Vector vector = choose_vector(iter, dtype, shape);
  const int64_t loads = shape.length / vector.along;
  const Teams teams = choose_teams(shape.rows / vector.across, loads, shape.strided);
  const int64_t pieces = count_pieces(teams, loads);
  const Work work{shape.rows * shape.length};
  if (pieces == 1) {
    start(Stage::Whole, teams, vector, loads)
        .run_workgroups(teams.workgroups(), kWorkgroupSize, work);
    return;
  }
  const at::Tensor partials = allocate_tensor({shape.rows * pieces * kTotalBytes}, at::kByte);
  const Sweep sweep = tuning().alternate_sweeps != 0 ? reduction.sweep : Sweep::Up;
  note_sweep(reinterpret_cast<gpu::Address>(iter.data_ptr(iter.noutputs())), sweep);
  start(Stage::Partial, teams, vector, loads / pieces)
      .index("sweep_start", sweep == Sweep::Down ? shape.length - vector.along : 0)
      .index("pieces", pieces)
      .output("partials", partials, Describe::Address)
      .run_workgroups(teams.workgroups() * pieces, kWorkgroupSize, work);
  const Teams finishers(shape.rows, pieces, /*strided=*/false);
  start(Stage::Final, finishers, {}, pieces)
      .index("pieces", pieces)
      .input("partials", partials, Describe::Address)
      .run_workgroups(finishers.workgroups());
}

}  // namespace torch_vk
