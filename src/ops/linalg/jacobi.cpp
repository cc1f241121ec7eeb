#include "ops/linalg/spectrum.h"

namespace torch_vk::ops {
namespace {

void run_jacobi(bool hermitian, const View& a, const View& u, const View& values, const View& v) {
  const int64_t order = array_side(a.sizes[1], largest_jacobi_order(a.dtype));
  const int64_t members = order / 4;
  const int64_t pairs = order / 2;
  constexpr int64_t kUsualSweeps = 8;
  Launch launch("ops/linalg/jacobi.comp", a.dtype);
  launch.define("ORDER", order)
      .define("HERMITIAN", static_cast<int64_t>(hermitian))
      .input("a", a)
      .result("left", u)
      .result("values", values, Describe::Strides)
      .result("right", v, Describe::Strides);
  run_teams(launch, teams_of(a.sizes[0] * pairs, members, std::max<int64_t>(64, pairs * members)),
            kUsualSweeps * a.numel() * order);
}

}  // namespace

int64_t largest_jacobi_order(at::ScalarType dtype) {
  // Two larger matrices would not fit into 32 KiB of shared memory.
  return std::min<int64_t>(tuning().jacobi_order, dtype == at::kComplexDouble ? 16 : 32);
}

void jacobi_eigh(const View& a, const View& values, const View& vectors) {
  run_jacobi(/*hermitian=*/true, a, {}, values, vectors);
}

void jacobi_svd(const View& a, const View& u, const View& values, const View& v) {
  run_jacobi(/*hermitian=*/false, a, u, values, v);
}

}  // namespace torch_vk::ops
