// Graphs, for torch.vk.Graph and for PyTorch's own torch.accelerator.Graph.

#include <torch/custom_class.h>
#include <torch/library.h>

#include <memory>

#include "backend/recording.h"
#include "backend/torch_versions.h"

#if TORCH_VK_HAS_GRAPH_INTERFACE
#include <ATen/core/GraphImplInterface.h>
#endif

namespace torch_vk {
namespace {

class Graph : public torch::CustomClassHolder {
 public:
  Graph() = default;
  ~Graph() override { reset(); }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void begin() {
    TORCH_CHECK(!recording_, "This graph already holds a capture. Call reset() first.");
    recording_ = Recording::begin();
  }

  void end(at::TensorList inputs, at::TensorList outputs) {
    TORCH_CHECK(recording_, "No capture has begun");
    recording_->finish(inputs, outputs);
    is_finished_ = true;
  }

  std::optional<std::vector<at::Tensor>> replay(at::TensorList inputs) const {
    TORCH_CHECK(is_finished_, "This graph holds no finished capture to replay");
    return std::shared_ptr(recording_)->replay(inputs);
  }

  void reset() {
    if (recording_ && Recording::current() == recording_.get()) {
      recording_->finish();
    }
    is_finished_ = false;
    recording_.reset();
  }

 private:
  std::shared_ptr<Recording> recording_;
  bool is_finished_ = false;
};

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  using Self = c10::intrusive_ptr<Graph>;
  using Tensors = std::vector<at::Tensor>;
  library.class_<Graph>("Graph")
      .def(torch::init<>())
      .def("begin", &Graph::begin)
      .def("end", [](const Self& graph, const Tensors& inputs,
                     const Tensors& outputs) { graph->end(inputs, outputs); })
      .def("replay", [](const Self& graph, const Tensors& inputs) { return graph->replay(inputs); })
      .def("reset", &Graph::reset);
  library.def("is_capturing", [] { return current_recorder() != nullptr; });
}

}  // namespace
}  // namespace torch_vk

#if TORCH_VK_HAS_GRAPH_INTERFACE
namespace at {
namespace {

/// Graphs need no pools, since their temporaries come from the usual cache.
class VkGraph final : public GraphImplInterface {
 public:
  explicit VkGraph(const GraphImplArgs& /*arguments*/) {}

  void capture_begin(MempoolId_t /*pool*/, GraphCaptureMode /*mode*/) override { graph_.begin(); }
  void capture_end() override { graph_.end({}, {}); }
  void instantiate() override {}
  void replay() override { graph_.replay({}); }
  void reset() override { graph_.reset(); }
  MempoolId_t pool() const override { return {0, 1}; }
  void enable_debug_mode() override {}
  void debug_dump(const std::string& /*path*/) override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "A vk graph has no dump. Profile a replay instead.");
  }

 private:
  torch_vk::Graph graph_;
};

// PyTorch looks it up by the device's name, in capitals.
REGISTER_GRAPH_IMPL(VK, VkGraph)

}  // namespace
}  // namespace at
#endif
