// Boxes are settled a workgroup's worth at a time, best first. Those that a round keeps then
// suppress all later ones, so memory stays linear in the number of boxes.

#include <ATen/ops/ones_like.h>

#include <cmath>

#include "kernel/launch.h"
#include "ops/vision/operators.h"

namespace torch_vk::ops {
namespace {

/// A float exceeds this just when it exceeds the double, which is what the CPU compares with.
double rounded_down(double threshold) {
  const auto nearest = static_cast<float>(threshold);
  return nearest > threshold ? std::nextafter(nearest, -INFINITY) : nearest;
}

}  // namespace

at::Tensor nms(const at::Tensor& boxes, const at::Tensor& scores, double iou_threshold) {
  TORCH_CHECK(boxes.dim() == 2 && boxes.size(1) == 4,
              "nms: boxes should be a 2d tensor of 4 columns, got ", boxes.sizes());
  TORCH_CHECK(scores.dim() == 1 && scores.size(0) == boxes.size(0),
              "nms: expected a score for each of ", boxes.size(0), " boxes, got ", scores.sizes());
  TORCH_CHECK(boxes.scalar_type() == scores.scalar_type(),
              "nms: dets should have the same type as scores");
  const at::Tensor order = std::get<1>(scores.sort(/*stable=*/true, 0, /*descending=*/true));
  const at::Tensor sorted = boxes.index_select(0, order);
  const at::Tensor kept = at::ones_like(order, at::kBool);
  const double threshold =
      boxes.scalar_type() == at::kDouble ? iou_threshold : rounded_down(iou_threshold);
  for (int64_t first = 0; first < sorted.size(0); first += kWorkgroupSize) {
    const auto run = [&](bool within_round, int64_t threads) {
      Launch("ops/vision/nms.comp", sorted.scalar_type())
          .define("WITHIN_ROUND", static_cast<int64_t>(within_round))
          .input("boxes", sorted)
          .output("kept", kept, Describe::Address)
          .index("first", first)
          .scalar("threshold", threshold)
          .run(threads);
    };
    run(true, kWorkgroupSize);
    run(false, sorted.size(0) - first - kWorkgroupSize);
  }
  return order.masked_select(kept);
}

}  // namespace torch_vk::ops
