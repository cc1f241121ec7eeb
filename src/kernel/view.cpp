#include "kernel/view.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

namespace torch_vk {

void check_on_device(const at::TensorBase& tensor) {
  TORCH_CHECK(tensor.is_privateuseone(),
              "Expected all tensors to be on the same device, but found at least two devices, vk "
              "and ",
              tensor.device(), "!");
  // A storage can be shrunk under its tensors, as sharded training does to free it.
  int64_t last = tensor.storage_offset();
  const at::IntArrayRef sizes = tensor.sizes();
  const at::IntArrayRef strides = tensor.strides();
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    last += (sizes[dim] - 1) * strides[dim];
  }
  TORCH_CHECK(tensor.numel() == 0 || (last + 1) * tensor.itemsize() <= tensor.storage().nbytes(),
              "A tensor reaches past the end of its storage");
}

View::View(const at::TensorBase& tensor) {
  if (!tensor.defined()) {
    return;
  }
  check_on_device(tensor);
  address = reinterpret_cast<gpu::Address>(tensor.const_data_ptr());
  dtype = tensor.scalar_type();
  conjugate = tensor.is_conj();
  negative = tensor.is_neg();
  const at::IntArrayRef own_sizes = tensor.sizes();
  const at::IntArrayRef own_strides = tensor.strides();
  sizes.append(own_sizes.begin(), own_sizes.end());
  strides.append(own_strides.begin(), own_strides.end());
}

View::View(const std::optional<at::Tensor>& tensor) : View(tensor ? View(*tensor) : View()) {}

int64_t View::numel() const { return c10::multiply_integers(sizes); }

View View::unsqueeze(int64_t dim) const { return with_rank(rank() + 1, dim); }

View View::with_rank(int64_t target, int64_t dim) const {
  View result = *this;
  if (defined() && target > rank()) {
    result.sizes.insert(result.sizes.begin() + dim, target - rank(), 1);
    result.strides.insert(result.strides.begin() + dim, target - rank(), 0);
  }
  return result;
}

View View::transpose(int64_t first, int64_t second) const {
  View result = *this;
  if (defined()) {
    std::swap(result.sizes[first], result.sizes[second]);
    std::swap(result.strides[first], result.strides[second]);
  }
  return result;
}

View View::narrow(int64_t dim, int64_t start, int64_t length) const {
  View result = *this;
  if (defined()) {
    result.address += start * strides[dim] * element_size();
    result.sizes[dim] = length;
  }
  return result;
}

View View::expand(at::IntArrayRef shape) const {
  View result = with_rank(static_cast<int64_t>(shape.size()));
  TORCH_CHECK(result.sizes.size() <= shape.size(), "cannot expand ", at::IntArrayRef(sizes), " to ",
              shape);
  for (int64_t dim = 0; dim < result.rank(); ++dim) {
    if (result.sizes[dim] != shape[dim]) {
      TORCH_CHECK(result.sizes[dim] == 1, "cannot expand ", at::IntArrayRef(sizes), " to ", shape);
      result.sizes[dim] = shape[dim];
      result.strides[dim] = 0;
    }
  }
  return result;
}

View View::restride(at::IntArrayRef new_sizes, at::IntArrayRef new_strides) const {
  View result = *this;
  if (defined()) {
    result.sizes.assign(new_sizes.begin(), new_sizes.end());
    result.strides.assign(new_strides.begin(), new_strides.end());
  }
  return result;
}

View View::around(int64_t first, int64_t last) const {
  std::array<int64_t, 3> parts{1, 1, 1};
  for (int64_t dim = 0; dim < rank(); ++dim) {
    parts[static_cast<int>(dim >= first) + static_cast<int>(dim > last)] *= sizes[dim];
  }
  return restride(parts, {parts[1] * parts[2], parts[2], 1});
}

gpu::Access View::access(gpu::Use use) const {
  int64_t lowest = 0;
  int64_t highest = 0;
  int64_t distinct = 1;
  for (int64_t dim = 0; dim < rank(); ++dim) {
    if (sizes[dim] == 0) {
      return {address, address, use};
    }
    const int64_t last = (sizes[dim] - 1) * strides[dim];
    (last < 0 ? lowest : highest) += last;
    distinct *= last != 0 ? sizes[dim] : 1;
  }
  if (use == gpu::Use::Overwrite && distinct != highest - lowest + 1) {
    use = gpu::Use::Update;
  }
  const int64_t bytes = element_size();
  return {address + lowest * bytes, address + (highest + 1) * bytes, use};
}

bool View::is_vectorizable(int64_t dim, int64_t width) const {
  if (at::isComplexType(dtype)) {
    return false;
  }
  for (int64_t other = 0; other < rank(); ++other) {
    if (other != dim && sizes[other] > 1 && strides[other] % width != 0) {
      return false;
    }
  }
  return strides[dim] == 1 && sizes[dim] % width == 0 && address % (width * element_size()) == 0;
}

DenseOutput::DenseOutput(const at::Tensor& out, at::MemoryFormat format)
    : out_(out),
      dense_(out.is_contiguous(format) ? out : at::empty(out.sizes(), out.options(), format)) {}

void DenseOutput::write_back() const {
  if (!dense_.is_same(out_)) {
    out_.copy_(dense_);
  }
}

}  // namespace torch_vk
