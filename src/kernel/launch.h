#pragma once

#include <c10/core/Scalar.h>

#include <optional>

#include "kernel/fault.h"
#include "kernel/kernel.h"
#include "kernel/philox.h"
#include "kernel/recorder.h"
#include "kernel/tuning.h"
#include "kernel/view.h"

namespace torch_vk {

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// How much of a tensor's description a kernel needs. Arguments are scarce.
enum class Describe : uint8_t { Shape, Strides, Address };

/// How fast a kernel sums terms, relative to the slowest.
enum class Throughput : uint8_t { Untiled = 1, WideTiles = 4, Tiles = 16, MatrixUnits = 128 };

/// The arithmetic of a launch that may do far more than read its tensors once.
struct Work {
  int64_t terms = 0;
  Throughput throughput = Throughput::Untiled;
};

/// A kernel sees it as args.name.
struct NamedScalar {
  Literal name;
  at::Scalar value;
};

/// Writes a kernel's Description and its Arguments together, and runs it on the current device.
/// Each call adds an argument and declares it in GLSL under the same name, with HAS_name defined;
/// docs/architecture.md lists the accessors.
/// Names, dtypes, ranks and defines select the variant to compile; sizes and values never do.
class Launch {
 public:
  /// The kernel's T is what `dtype` computes in.
  Launch(Source source, at::ScalarType dtype);

  const gpu::Capabilities& capabilities() const { return device_.capabilities(); }

  Launch& define(Literal name, int64_t value);
  Launch& define_text(Literal name, Literal text);
  /// Makes the functions of a GLSL file under src/ visible to the kernel's expressions.
  Launch& include(Literal file);
  /// Gives every subgroup SUBGROUP_SIZE threads, as any device with cooperative matrices can.
  Launch& require_full_subgroups();
  /// The same if the tuning table allows glsl/subgroups.glsl; otherwise SUBGROUP_SIZE is undefined.
  /// A workgroup must then have a multiple of 64 threads.
  Launch& use_subgroups();

  /// Undefined tensors are left out. An output may be read as well.
  Launch& input(Literal name, const View& tensor, Describe describe = Describe::Shape);
  Launch& output(Literal name, const View& tensor, Describe describe = Describe::Shape);
  /// An output of which the kernel writes every element and reads none.
  Launch& result(Literal name, const View& tensor, Describe describe = Describe::Shape);
  /// A T that has the accessors of a broadcast input.
  Launch& constant(Literal name, const at::Scalar& value);

  /// args.name, of type T, or of what `dtype` computes in.
  Launch& scalar(Literal name, const at::Scalar& value);
  Launch& scalar(Literal name, const at::Scalar& value, at::ScalarType dtype);
  /// args.name and args.name[i], of type Index: 32 bits wide unless the launch needs 64.
  Launch& index(Literal name, int64_t value);
  Launch& indices(Literal name, at::IntArrayRef values);
  /// args.name[i], for the fast divide() of glsl/index.glsl.
  Launch& divisors(Literal name, at::IntArrayRef values);
  /// args.name[i], of type int64_t.
  Launch& words(Literal name, at::IntArrayRef values);
  /// Declares the use of a tensor that has no name, and gives the address to pass among words().
  /// A fault passes only between the tensors of one task, and those of task 0 belong to all.
  int64_t reach(const View& tensor, gpu::Use use, uint16_t task = 0);
  /// Lets the kernel draw from glsl/philox.glsl.
  Launch& philox(PhiloxState state);
  /// Lets the kernel call report_fault() of glsl/fault.glsl.
  Launch& may_fault(const FaultKind& kind);

  /// The kernel that has been described, without running it.
  const Kernel& compile(int64_t workgroup_size = kWorkgroupSize);

  /// At least `threads` threads; the kernel compares thread_index() with its own bound.
  void run(int64_t threads);
  /// At least so many.
  void run_workgroups(int64_t workgroups, int64_t workgroup_size = kWorkgroupSize);
  /// Exactly that many, in as many dispatches as it takes for none to rouse the GPU's watchdog.
  void run_workgroups(int64_t workgroups, int64_t workgroup_size, Work work);
  /// A thread for each element of a shape, which glsl/element.glsl turns into coordinates.
  /// They follow `like` through memory if that is contiguous or channels-last.
  void run_over(const View& like, std::optional<Work> work = {});
  /// What that tells glsl/element.glsl, for a kernel whose threads number the elements themselves.
  Launch& describe_elements(const View& like);

 private:
  void launch(const Kernel& kernel, int64_t workgroups, Cost cost = {}) const;
  void launch_in_parts(const Kernel& kernel, int64_t workgroups, Cost each);
  int64_t paced_units() const;
  double guess_seconds(Work work) const;
  Launch& add_tensor(Literal name, const View& tensor, Describe describe, gpu::Use use);
  Launch& add_value(Parameter::Kind kind, Literal name, const at::Scalar& value,
                    at::ScalarType dtype);
  void add_indices(at::IntArrayRef values);

  gpu::Device& device_;
  Recorder* recorder_ = current_recorder();
  Description description_;
  Arguments arguments_;
};

}  // namespace torch_vk
