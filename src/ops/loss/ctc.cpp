// Connectionist temporal classification (Graves et al., 2006).

#include <ATen/ops/tensor.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "generated/loss.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadCtcLabel{FaultKind::Raises::RuntimeError,
                                 "target {value} is out of range for {limit} classes"};

/// A checked batch, as ctc.glsl sees it.
class Alignments {
 public:
  Alignments(const at::Tensor& log_probs, const at::Tensor& targets, at::IntArrayRef input_lengths,
             at::IntArrayRef target_lengths, int64_t blank)
      : log_probs_(log_probs), targets_(targets.contiguous()), blank_(blank) {
    // The gradient subtracts the loss from sums like it, for which 16 bits are too few.
    TORCH_CHECK_NOT_IMPLEMENTED(!at::isReducedFloatingType(log_probs.scalar_type()),
                                "ctc_loss is not implemented for ", log_probs.scalar_type());
    TORCH_CHECK(log_probs.numel() > 0, "log_probs tensor must not be empty");
    TORCH_CHECK(log_probs.dim() == 3 && (targets.dim() == 1 || targets.dim() == 2),
                "Expected log_probs of 3 dimensions and targets of 1 or 2, but got ",
                log_probs.sizes(), " and ", targets.sizes());
    TORCH_CHECK(targets.scalar_type() == at::kLong || targets.scalar_type() == at::kInt,
                "Expected targets of type Long or Int, but got ", targets.scalar_type());
    TORCH_CHECK(blank >= 0 && blank < log_probs.size(2), "blank must be in label range");
    TORCH_CHECK(std::ssize(input_lengths) == batch() && std::ssize(target_lengths) == batch(),
                "input_lengths and target_lengths must be of size batch_size");

    const bool padded = targets.dim() == 2;
    std::vector<int64_t> lengths;
    int64_t start = 0;
    for (int64_t item = 0; item < batch(); ++item) {
      check_length("input_lengths", input_lengths[item], log_probs.size(0));
      check_length("target_lengths", target_lengths[item], targets.size(-1));
      lengths.insert(lengths.end(), {input_lengths[item], target_lengths[item], start});
      start += padded ? targets.size(1) : target_lengths[item];
      states_ = std::max(states_, 2 * target_lengths[item] + 1);
    }
    TORCH_CHECK(targets.size(0) == (padded ? batch() : start), "Expected targets to have size ",
                padded ? batch() : start, " at dimension 0, but got ", targets.sizes());
    lengths_ = at::tensor(lengths, targets.options().dtype(at::kLong)).view({batch(), 3});
  }

  int64_t batch() const { return log_probs_.size(1); }
  View::Extents paths_shape() const { return {batch(), log_probs_.size(0), states_}; }

  Launch start(Source kernel) const {
    Launch launch(kernel, log_probs_.scalar_type());
    launch.input("log_probs", log_probs_)
        .input("targets", targets_, Describe::Address)
        .input("lengths", lengths_, Describe::Strides)
        .index("blank", blank_)
        .may_fault(kBadCtcLabel);
    return launch;
  }

  /// Runs forwards in time if there are `losses` to fill, and otherwise backwards.
  at::Tensor sum_paths(const at::Tensor& losses) const {
    at::Tensor paths = allocate_tensor(paths_shape(), log_probs_.scalar_type())
                           .fill_(-std::numeric_limits<double>::infinity());
    for (int64_t first = 0; first < states_; first += kWorkgroupSize) {
      start("ops/loss/ctc_paths.comp")
          .define("REVERSED", static_cast<int64_t>(!losses.defined()))
          .output("paths", paths, Describe::Strides)
          .output("losses", losses, Describe::Address)
          .index("first_state", first)
          .run_workgroups(batch());
    }
    return paths;
  }

  at::Tensor link_states() const {
    at::Tensor links = allocate_tensor({batch(), states_}, at::kLong);
    start("ops/loss/ctc_links.comp").output("links", links, Describe::Strides).run_over(links);
    return links;
  }

 private:
  static void check_length(const char* name, int64_t length, int64_t limit) {
    TORCH_CHECK(length >= 0 && length <= limit, "Expected ", name, " to have values from 0 to ",
                limit, ", but got value ", length);
  }

  const at::Tensor& log_probs_;
  at::Tensor targets_;
  at::Tensor lengths_;
  int64_t blank_;
  int64_t states_ = 1;
};

}  // namespace

std::tuple<at::Tensor, at::Tensor> _ctc_loss(const at::Tensor& log_probs, const at::Tensor& targets,
                                             at::IntArrayRef input_lengths,
                                             at::IntArrayRef target_lengths, int64_t blank,
                                             bool /*zero_infinity*/) {
  const Alignments alignments(log_probs, targets, input_lengths, target_lengths, blank);
  const at::Tensor losses = allocate_tensor(alignments.batch(), log_probs.scalar_type());
  return {losses, alignments.sum_paths(losses)};
}

at::Tensor _ctc_loss_backward(const at::Tensor& grad, const at::Tensor& log_probs,
                              const at::Tensor& targets, at::IntArrayRef input_lengths,
                              at::IntArrayRef target_lengths, const at::Tensor& neg_log_likelihood,
                              const at::Tensor& log_alpha, int64_t blank, bool zero_infinity) {
  const Alignments alignments(log_probs, targets, input_lengths, target_lengths, blank);
  check_shape("grad", grad, alignments.batch());
  check_shape("neg_log_likelihood", neg_log_likelihood, alignments.batch());
  check_shape("log_alpha", log_alpha, alignments.paths_shape());
  const at::Tensor log_beta = alignments.sum_paths({});
  at::Tensor result = allocate_tensor(log_probs.sizes(), log_probs.scalar_type());
  const auto write = [&](const View& alpha, const View& beta, const View& links,
                         const View& threads) {
    alignments.start("ops/loss/ctc_gradient.comp")
        .define("ZERO_INFINITY", static_cast<int64_t>(zero_infinity))
        .input("grad", grad, Describe::Strides)
        .input("losses", neg_log_likelihood, Describe::Strides)
        .input("alpha", alpha, Describe::Strides)
        .input("beta", beta, Describe::Strides)
        .input("links", links, Describe::Strides)
        .output("result", result, Describe::Strides)
        .run_over(threads);
  };
  write({}, {}, {}, View(result).transpose(0, 1));
  write(log_alpha, log_beta, alignments.link_states(), log_beta);
  return result;
}

}  // namespace torch_vk::ops
