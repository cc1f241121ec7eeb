// Products with weights of 8 or 4 bits, which are never expanded if their rows are aligned.

#include <torch/library.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "backend/fallback.h"
#include "backend/operator_scope.h"
#include "engines/elementwise/float8.h"
#include "engines/matrix/packed.h"
#include "generated/quantized.h"

namespace torch_vk::ops {
namespace {

void check_activations(const char* name, const at::Tensor& x) {
  const at::ScalarType dtype = x.scalar_type();
  TORCH_CHECK(x.dim() == 2 && (dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16),
              name, ": expected a matrix of float32, float16 or bfloat16, but got ", dtype,
              " of shape ", x.sizes());
}

/// x times the transposed weights. `expand` gives those as a plain matrix, should that be needed.
at::Tensor times_weights(at::Tensor x, const PackedWeights& weights, Epilogue epilogue,
                         at::ScalarType dtype, c10::function_ref<at::Tensor()> expand) {
  at::Tensor result = allocate_tensor({x.size(0), weights.bytes.sizes[0]}, dtype);
  epilogue.result = View(result).unsqueeze(0);
  epilogue.addend = epilogue.addend.expand(epilogue.result.sizes);
  if (!can_multiply(weights, x.size(1))) {
    const at::Tensor plain = expand();
    gemm({.a = View(x).unsqueeze(0), .b = View(plain).unsqueeze(0), .epilogue = epilogue});
    return result;
  }
  if (!View(x).is_vectorizable(1, 8)) {
    x = x.clone(at::MemoryFormat::Contiguous);
  }
  gemm(packed_product(View(x).unsqueeze(0), weights, epilogue));
  return result;
}

/// One number for all, or one for each of `count` lines.
View as_factors(const at::Tensor& scale, int64_t count) {
  const int64_t stride = scale.numel() == 1 ? 0 : scale.squeeze().stride(0);
  return View(scale).restride({count}, {stride});
}

bool scales_lines(const at::Tensor& scale, at::IntArrayRef lines) {
  return scale.scalar_type() == at::kFloat && (scale.numel() == 1 || scale.sizes() == lines);
}

/// bitsandbytes' formats. With 16 codes a byte holds two levels, the first in its upper half.
at::Tensor dequantize_blocks(const at::Tensor& levels, const at::Tensor& scales,
                             const at::Tensor& codes, int64_t block, int64_t count,
                             at::ScalarType dtype, const std::optional<at::Tensor>& offset) {
  const OperatorScope scope("dequantize", {.same_device = true}, levels, scales, codes, offset);
  const int64_t bits = codes.numel() == 16 ? 4 : 8;
  check_dtype(levels, at::kByte);
  TORCH_CHECK(block > 0 && count >= 0 && codes.numel() == 1 << bits &&
                  count <= levels.numel() * 8 / bits && ceil_div(count, block) <= scales.numel() &&
                  (!offset || offset->numel() == 1),
              "dequantize: ", levels.numel(), " bytes, ", scales.numel(), " scales and ",
              codes.numel(), " codes do not hold ", count, " values in blocks of ", block);
  at::Tensor values = allocate_tensor({count}, dtype);
  const std::array dense = {levels.contiguous(), scales.contiguous(), codes.contiguous()};
  Launch("ops/quantized/dequantize.comp", at::kFloat)
      .define("BITS", bits)
      .input("levels", dense[0], Describe::Address)
      .input("scales", dense[1], Describe::Address)
      .input("codes", dense[2], Describe::Address)
      .input("offset", offset, Describe::Address)
      .result("values", values)
      .divisors("block", block)
      .run(ceil_div(count, 4));
  return values;
}

at::Tensor linear_4bit(const at::Tensor& x, const at::Tensor& levels, const at::Tensor& scales,
                       const at::Tensor& codes, int64_t block, int64_t columns,
                       const std::optional<at::Tensor>& bias) {
  const OperatorScope scope("linear_4bit", {.same_device = true}, x, levels, scales, codes, bias);
  check_activations("linear_4bit", x);
  check_shape("codes", codes, 16);
  check_dtype(levels, at::kByte);
  if (bias) {
    check_shape("bias", *bias, columns);
  }
  const int64_t depth = x.size(1);
  const auto expand = [&] {
    return dequantize_blocks(levels, scales, codes, block, columns * depth, x.scalar_type(), {})
        .view({columns, depth});
  };
  if (block <= 0 || depth % block != 0 || depth % 2 != 0) {  // blocks straddle rows
    const at::Tensor product = x.mm(expand().t());
    return bias ? product.add_(*bias) : product;
  }
  const std::array dense = {levels.flatten().narrow(0, 0, columns * depth / 2).contiguous(),
                            scales.flatten().narrow(0, 0, columns * depth / block).contiguous(),
                            codes.contiguous()};
  return times_weights(x,
                       {.bytes = dense[0].view({columns, depth / 2}),
                        .scales = dense[1].view({columns, depth / block}),
                        .codes = dense[2]},
                       {.addend = bias}, x.scalar_type(), expand);
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def(
      "dequantize_blocks(Tensor levels, Tensor scales, Tensor codes, int block, int count, "
      "ScalarType dtype, Tensor? offset=None) -> Tensor");
  library.def(
      "linear_4bit(Tensor x, Tensor levels, Tensor scales, Tensor codes, int block, int columns, "
      "Tensor? bias) -> Tensor");
  library.impl("dequantize_blocks", c10::DispatchKey::PrivateUse1, &dequantize_blocks);
  library.impl("linear_4bit", c10::DispatchKey::PrivateUse1, &linear_4bit);
}

}  // namespace

at::Tensor _weight_int8pack_mm(const at::Tensor& self, const at::Tensor& mat2,
                               const at::Tensor& scales) {
  check_activations("_weight_int8pack_mm", self);
  TORCH_CHECK(mat2.scalar_type() == at::kChar && mat2.dim() == 2 && mat2.size(1) == self.size(1),
              "_weight_int8pack_mm: expected int8 weights with rows of ", self.size(1),
              ", but got ", mat2.scalar_type(), " of shape ", mat2.sizes());
  check_shape("scales", scales, mat2.size(0));
  return times_weights(self, {.bytes = mat2}, {.column_factors = scales}, self.scalar_type(),
                       [&] { return mat2.to(self.scalar_type()); });
}

/// The result has CUDA's shape. The order inside is the device's choice, and ours is the input's.
at::Tensor _convert_weight_to_int4pack(const at::Tensor& self, int64_t innerKTiles) {
  TORCH_CHECK(innerKTiles == 2 || innerKTiles == 4 || innerKTiles == 8,
              "_convert_weight_to_int4pack: innerKTiles must be 2, 4 or 8, but is ", innerKTiles);
  TORCH_CHECK(
      self.scalar_type() == at::kByte && self.dim() == 2 && self.size(1) % (8 * innerKTiles) == 0,
      "_convert_weight_to_int4pack: expected a uint8 matrix with rows of a multiple of ",
      8 * innerKTiles, ", but got ", self.scalar_type(), " of shape ", self.sizes());
  const int64_t tiles = ceil_div(self.size(0), 8);
  const at::Tensor bytes = self.new_zeros({8 * tiles, self.size(1)});
  bytes.narrow(0, 0, self.size(0)).copy_(self);
  return bytes.view({tiles, self.size(1) / (8 * innerKTiles), 32, 2 * innerKTiles}).view(at::kInt);
}

at::Tensor _weight_int4pack_mm(const at::Tensor& self, const at::Tensor& mat2, int64_t qGroupSize,
                               const at::Tensor& qScaleAndZeros) {
  check_activations("_weight_int4pack_mm", self);
  const int64_t depth = self.size(1);
  TORCH_CHECK(qGroupSize > 0 && qGroupSize % 32 == 0 && depth > 0 && depth % qGroupSize == 0,
              "_weight_int4pack_mm: the group size must be a multiple of 32 that divides ", depth,
              ", but is ", qGroupSize);
  TORCH_CHECK(
      mat2.scalar_type() == at::kInt && mat2.dim() == 4 && mat2.numel() == mat2.size(0) * depth,
      "_weight_int4pack_mm: expected weights with rows of ", depth,
      " from _convert_weight_to_int4pack, but got ", mat2.scalar_type(), " of shape ",
      mat2.sizes());
  const int64_t columns = qScaleAndZeros.dim() == 3 ? qScaleAndZeros.size(1) : 0;
  check_shape("qScaleAndZeros", qScaleAndZeros, {depth / qGroupSize, columns, 2});
  TORCH_CHECK(ceil_div(columns, 8) == mat2.size(0), "_weight_int4pack_mm: ", columns,
              " scales do not fit weights of shape ", mat2.sizes());
  const bool is_ready = mat2.is_contiguous() && View(mat2).address % 16 == 0;
  const at::Tensor bytes = (is_ready ? mat2 : mat2.clone(at::MemoryFormat::Contiguous))
                               .view({8 * mat2.size(0), depth / 8})
                               .view(at::kByte);
  const at::Tensor pairs = qScaleAndZeros.permute({2, 1, 0});
  return times_weights(
      self, {.bytes = bytes.narrow(0, 0, columns), .scales = pairs[0], .zeros = pairs[1]}, {},
      self.scalar_type(), {});
}

/// Scales for whole tensors, and for rows and columns. Blockwise ones take the CPU route.
at::Tensor _scaled_mm(const at::Tensor& self, const at::Tensor& mat2, const at::Tensor& scale_a,
                      const at::Tensor& scale_b, const std::optional<at::Tensor>& bias,
                      const std::optional<at::Tensor>& scale_result,
                      std::optional<at::ScalarType> out_dtype, bool use_fast_accum) {
  const at::ScalarType dtype = out_dtype.value_or(self.scalar_type());
  const bool is_plain =
      is_float8(self.scalar_type()) && is_float8(mat2.scalar_type()) && self.dim() == 2 &&
      mat2.dim() == 2 && self.size(1) == mat2.size(0) && scales_lines(scale_a, {self.size(0), 1}) &&
      scales_lines(scale_b, {1, mat2.size(1)}) && (!bias || bias->sizes().equals(mat2.size(1))) &&
      (!scale_result || scales_lines(*scale_result, 1)) && at::isFloatingType(dtype);
  if (!is_plain) {
    return call_on_cpu("aten::_scaled_mm", "", self, mat2, scale_a, scale_b, bias, scale_result,
                       out_dtype, use_fast_accum)[0]
        .toTensor();
  }
  // Either holds every 8-bit float exactly.
  const at::ScalarType wide =
      vector_width(at::kHalf) > vector_width(at::kBFloat16) ? at::kHalf : at::kBFloat16;
  const at::Tensor addend = bias ? bias->to(at::kFloat) : at::Tensor();
  const bool is_final = dtype == at::kHalf || dtype == at::kBFloat16;
  at::Tensor product =
      times_weights(self.to(wide), {.bytes = mat2.t()},
                    {.addend = addend,
                     .row_factors = as_factors(scale_a, self.size(0)),
                     .column_factors = as_factors(scale_b, mat2.size(1))},
                    is_final ? dtype : at::kFloat, [&] { return mat2.t().to(wide); });
  if (scale_result && is_float8(dtype)) {
    product.div_(scale_result->squeeze());
  }
  return product.to(dtype);
}

at::Tensor& _scaled_mm_out(const at::Tensor& self, const at::Tensor& mat2,
                           const at::Tensor& scale_a, const at::Tensor& scale_b,
                           const std::optional<at::Tensor>& bias,
                           const std::optional<at::Tensor>& scale_result,
                           std::optional<at::ScalarType> out_dtype, bool use_fast_accum,
                           at::Tensor& out) {
  return copy_result(ops::_scaled_mm(self, mat2, scale_a, scale_b, bias, scale_result,
                                     out_dtype.value_or(out.scalar_type()), use_fast_accum),
                     out);
}

}  // namespace torch_vk::ops
