// Sliding windows laid out side by side, added up again, and shuffled channels.

#include <ATen/native/im2col_shape_check.h>
#include <ATen/ops/channel_shuffle.h>
#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>
#include <array>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "generated/pool.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

/// Each list has the height's value and the width's.
struct Sliding {
  at::IntArrayRef kernel;
  at::IntArrayRef dilation;
  at::IntArrayRef padding;
  at::IntArrayRef stride;

  void check() const {
    for (const at::IntArrayRef values : {kernel, dilation, padding, stride}) {
      TORCH_CHECK(values.size() == 2,
                  "Expected kernel_size, dilation, padding and stride to have 2 "
                  "elements, but got ",
                  values);
    }
  }

  /// As fold.comp sees the windows of a batch of images.
  View::Extents windows_shape(at::IntArrayRef image) const {
    View::Extents shape{image[0], image[1], kernel[0], kernel[1]};
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t extent = (kernel[axis] - 1) * dilation[axis] + 1;
      shape.push_back((image[2 + axis] + 2 * padding[axis] - extent) / stride[axis] + 1);
    }
    return shape;
  }

  void fold(View windows, const at::Tensor& result) const {
    std::array<int64_t, 2> long_step{};
    std::array<int64_t, 2> short_step{};
    for (int64_t axis = 0; axis < 2; ++axis) {
      long_step.at(axis) = std::max(dilation[axis], stride[axis]);
      short_step.at(axis) = std::min(dilation[axis], stride[axis]);
      if (stride[axis] > dilation[axis]) {
        windows = windows.transpose(2 + axis, 4 + axis);
      }
    }
    Launch("ops/pool/fold.comp", result.scalar_type())
        .input("windows", windows)
        .output("result", result, Describe::Strides)
        .indices("padding", padding)
        .divisors("long_step", long_step)
        .divisors("short_step", short_step)
        .run_over(result, Work{windows.numel()});
  }
};

}  // namespace

at::Tensor im2col(const at::Tensor& self, at::IntArrayRef kernel_size, at::IntArrayRef dilation,
                  at::IntArrayRef padding, at::IntArrayRef stride) {
  const Sliding sliding{kernel_size, dilation, padding, stride};
  sliding.check();
  at::native::im2col_shape_check(self, {}, kernel_size[0], kernel_size[1], dilation[0], dilation[1],
                                 padding[0], padding[1], stride[0], stride[1]);
  at::Tensor image = self.dim() == 3 ? self.unsqueeze(0) : self;
  const View::Extents shape = sliding.windows_shape(image.sizes());
  if (padding[0] > 0 || padding[1] > 0) {
    image = at::constant_pad_nd(image, {padding[1], padding[1], padding[0], padding[0]});
  }
  const at::IntArrayRef step = image.strides();
  const at::Tensor columns =
      image
          .as_strided(shape, {step[0], step[1], step[2] * dilation[0], step[3] * dilation[1],
                              step[2] * stride[0], step[3] * stride[1]})
          .clone(at::MemoryFormat::Contiguous)
          .flatten(4)
          .flatten(1, 3);
  return self.dim() == 3 ? columns.squeeze(0) : columns;
}

at::Tensor& im2col_out(const at::Tensor& self, at::IntArrayRef kernel_size,
                       at::IntArrayRef dilation, at::IntArrayRef padding, at::IntArrayRef stride,
                       at::Tensor& out) {
  return copy_result(ops::im2col(self, kernel_size, dilation, padding, stride), out);
}

at::Tensor col2im(const at::Tensor& self, at::IntArrayRef output_size, at::IntArrayRef kernel_size,
                  at::IntArrayRef dilation, at::IntArrayRef padding, at::IntArrayRef stride) {
  const Sliding sliding{kernel_size, dilation, padding, stride};
  sliding.check();
  TORCH_CHECK(output_size.size() == 2, "Expected output_size to have 2 elements, but got ",
              output_size);
  at::native::col2im_shape_check(self, {}, output_size[0], output_size[1], kernel_size[0],
                                 kernel_size[1], dilation[0], dilation[1], padding[0], padding[1],
                                 stride[0], stride[1]);
  const at::Tensor image = allocate_tensor(
      {self.dim() == 2 ? 1 : self.size(0), self.size(-2) / (kernel_size[0] * kernel_size[1]),
       output_size[0], output_size[1]},
      self.scalar_type());
  sliding.fold(self.view(sliding.windows_shape(image.sizes())), image);
  return self.dim() == 2 ? image.squeeze(0) : image;
}

at::Tensor& col2im_out(const at::Tensor& self, at::IntArrayRef output_size,
                       at::IntArrayRef kernel_size, at::IntArrayRef dilation,
                       at::IntArrayRef padding, at::IntArrayRef stride, at::Tensor& out) {
  return copy_result(ops::col2im(self, output_size, kernel_size, dilation, padding, stride), out);
}

at::Tensor unfold_backward(const at::Tensor& grad_in, at::IntArrayRef input_sizes, int64_t dim,
                           int64_t size, int64_t step) {
  TORCH_CHECK_VALUE(step > 0, "step is ", step, " but must be > 0");
  at::Tensor result = allocate_tensor(input_sizes, grad_in.scalar_type());
  check_shape("grad_in", grad_in, result.unfold(dim, size, step).sizes());
  if (grad_in.numel() == 0) {
    return result.zero_();
  }
  // An image whose height is the unfolded dimension, and whose windows are one pixel wide.
  dim = c10::maybe_wrap_dim(dim, result.dim());
  const View::Extents parts = View(result).around(dim, dim).sizes;
  const at::Tensor windows = grad_in.reshape({parts[0], 1, -1, parts[2], size, 1});
  Sliding{{size, 1}, {1, 1}, {0, 0}, {step, 1}}.fold(
      windows.permute({0, 1, 4, 5, 2, 3}), result.view({parts[0], 1, parts[1], parts[2]}));
  return result;
}

at::Tensor channel_shuffle(const at::Tensor& self, int64_t groups) {
  TORCH_CHECK(self.dim() > 2,
              "channel_shuffle expects input with > 2 dims, but got input with sizes ",
              self.sizes());
  TORCH_CHECK(groups > 0 && self.size(1) % groups == 0,
              "Number of groups must be positive and divide the channels, but got ", self.size(1),
              " channels and ", groups, " groups.");
  at::Tensor out = allocate_tensor(self.sizes(), self.scalar_type(), self.suggest_memory_format());
  const int64_t per_group = self.size(1) / groups;
  out.unflatten(1, {per_group, groups})
      .copy_(self.unflatten(1, {groups, per_group}).transpose(1, 2));
  return out;
}

// PyTorch's default for this twin fails on inputs that it cannot view as planes.
at::Tensor native_channel_shuffle(const at::Tensor& self, c10::SymInt groups) {
  return at::channel_shuffle_symint(self, std::move(groups));
}

}  // namespace torch_vk::ops
