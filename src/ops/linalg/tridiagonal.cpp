// The eigenproblem of real tridiagonal matrices. For Cuppen's divide and conquer they are torn into
// leaves, which Jacobi's method solves. Then pairs of neighbours are merged, all nodes of a level
// in the same launches.

#include "backend/allocator.h"
#include "ops/linalg/spectrum.h"

namespace torch_vk::ops {
namespace {

/// The workspace that merge.glsl describes.
class Merge {
 public:
  Merge(int64_t nodes, int64_t width, at::ScalarType dtype)
      : reals_(allocate_tensor({nodes, kRealLines, width}, dtype)),
        integers_(allocate_tensor({nodes, kIntegerLines, width}, at::kInt)) {}

  /// Replaces the eigenvalues of each pair of children by their parent's, and returns `count` of
  /// its vectors from the `first` on.
  at::Tensor run(const at::Tensor& values, const at::Tensor& vectors, const at::Tensor& couplings,
                 int64_t first, int64_t count) const {
    const int64_t nodes = reals_.size(0);
    const int64_t width = reals_.size(2);
    const int64_t terms = nodes * width * width;
    const Teams teams(nodes * width, width, /*strided=*/false);
    const at::Tensor mixture = allocate_tensor({2 * nodes, count, width / 2}, values.scalar_type());
    launch("ops/linalg/merge_deflate.comp")
        .input("values", values, Describe::Strides)
        .input("vectors", vectors, Describe::Strides)
        .input("couplings", couplings, Describe::Strides)
        .run_workgroups(nodes, kWorkgroupSize / 2, {nodes * width});
    Launch roots = launch("ops/linalg/merge_roots.comp");
    run_teams(roots, teams, 8 * values.element_size() * terms);
    run_teams(launch("ops/linalg/merge_weights.comp").output("values", values, Describe::Strides),
              teams, terms);
    run_teams(
        launch("ops/linalg/merge_vectors.comp").result("mixture", mixture).index("first", first),
        teams, terms);
    launch("ops/linalg/merge_rotate.comp").output("mixture", mixture).run(nodes * width);
    return product_of(vectors, mixture.mT()).view({nodes, width, count});
  }

 private:
  static constexpr int64_t kRealLines = 7;
  static constexpr int64_t kIntegerLines = 5;

  Launch launch(Source source) const {
    Launch launch(source, reals_.scalar_type());
    launch.output("reals", reals_)
        .output("integers", integers_, Describe::Strides)
        .divisors("width", reals_.size(2));
    return launch;
  }

  at::Tensor reals_;
  at::Tensor integers_;
};

}  // namespace

at::Tensor bisect(const Condensed& tridiagonal, int64_t count) {
  const at::Tensor& bands = tridiagonal.bands;
  at::Tensor values = allocate_tensor({bands.size(1), count}, bands.scalar_type());
  Launch launch("ops/linalg/bisect.comp", bands.scalar_type());
  launch.input("bands", bands).result("values", values, Describe::Strides).divisors("count", count);
  run_teams(launch, teams_of(values.numel(), 4), 8 * bands.element_size() * bands.numel() * count);
  return values.mul_(tridiagonal.scale);
}

Eigenpairs divide_and_conquer(const Condensed& tridiagonal, int64_t count) {
  const at::ScalarType dtype = tridiagonal.bands.scalar_type();
  const int64_t batches = tridiagonal.bands.size(1);
  const int64_t order = tridiagonal.bands.size(2);
  const int64_t leaves = next_power_of_two(ceil_div(order, largest_jacobi_order(dtype)));
  const int64_t leaf = ceil_div(order, leaves);
  const int64_t padded = leaves * leaf;

  // Once scaled, no eigenvalue is as large as those of the padding.
  const at::Tensor scale = scale_of(tridiagonal.bands, {0, 2});
  const at::Tensor bands = tridiagonal.bands.new_zeros({2, batches, padded});
  bands.slice(2, 0, order).copy_(tridiagonal.bands).div_(scale);
  bands[0].slice(1, order).fill_(4);

  const at::Tensor values = allocate_tensor({batches, padded}, dtype);
  const at::Tensor blocks = allocate_tensor({batches * leaves, leaf, leaf}, dtype);
  Launch("ops/linalg/leaves.comp", dtype)
      .input("bands", bands.flatten(1), Describe::Strides)
      .result("leaves", blocks)
      .run_over(blocks);
  at::Tensor vectors = allocate_tensor(blocks.sizes(), dtype);
  jacobi_eigh(blocks, values.view({-1, leaf}), vectors);

  for (int64_t width = 2 * leaf; width <= padded; width *= 2) {
    const at::Tensor couplings = bands[1].view({-1, width}).select(1, width / 2 - 1);
    const bool root = width == padded;
    vectors = Merge(couplings.size(0), width, dtype)
                  .run(values.view({-1, width}), vectors, couplings, root ? order - count : 0,
                       root ? count : width);
  }
  return {values.slice(1, order - count, order).mul_(scale[0]).mul(tridiagonal.scale),
          vectors.slice(1, 0, order)};
}

}  // namespace torch_vk::ops
