// Special functions. They come from series, recurrences and continued fractions, not from tables,
// so that one text serves float32 and float64.

#include <ATen/native/BinaryOps.h>
#include <ATen/native/UnaryOps.h>

#include "engines/elementwise/elementwise.h"

namespace torch_vk::ops {
namespace {

constexpr Literal kErrorFunction = "glsl/operators/error_function.glsl";
constexpr Literal kGamma = "glsl/operators/gamma.glsl";
constexpr Literal kBessel = "glsl/operators/bessel.glsl";
constexpr Literal kPolynomials = "glsl/operators/polynomials.glsl";

void special(const at::TensorIteratorBase& iter, Literal library, Literal function,
             Scalars scalars = {}) {
  require_floating(iter);
  elementwise(iter, {function, library}, scalars);
}

void polygamma(at::TensorIteratorBase& iter, int64_t order) {
  if (order == 0) {
    special(iter, kGamma, "op_digamma");
  } else if (order == 1) {
    special(iter, kGamma, "op_trigamma");
  } else {
    const double power = static_cast<double>(order) + 1;
    special(iter, kGamma, "op_polygamma", {(order % 2 == 0 ? -1 : 1) * std::tgamma(power), power});
  }
}

void kaiser_window(at::TensorIteratorBase& iter, int64_t length, double beta) {
  special(iter, kBessel, "op_kaiser_window", {static_cast<double>(length - 1) / 2, beta});
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk;
using namespace torch_vk::ops;

#define TORCH_VK_SPECIAL(stub, library, function) \
  REGISTER_PRIVATEUSE1_DISPATCH(stub, [](auto& iter) { special(iter, library, function); })

TORCH_VK_ELEMENTWISE(erf_stub, "op_erf")
TORCH_VK_ELEMENTWISE(special_entr_stub, "op_entr")

TORCH_VK_SPECIAL(erfc_stub, kErrorFunction, "op_erfc")
TORCH_VK_SPECIAL(special_erfcx_stub, kErrorFunction, "op_erfcx")
TORCH_VK_SPECIAL(erfinv_stub, kErrorFunction, "op_erfinv")
TORCH_VK_SPECIAL(special_ndtri_stub, kErrorFunction, "op_ndtri")
TORCH_VK_SPECIAL(special_log_ndtr_stub, kErrorFunction, "op_log_ndtr")

TORCH_VK_SPECIAL(lgamma_stub, kGamma, "op_lgamma")
TORCH_VK_SPECIAL(digamma_stub, kGamma, "op_digamma")
TORCH_VK_SPECIAL(zeta_stub, kGamma, "op_zeta")
TORCH_VK_SPECIAL(igamma_stub, kGamma, "op_igamma")
TORCH_VK_SPECIAL(igammac_stub, kGamma, "op_igammac")
REGISTER_PRIVATEUSE1_DISPATCH(polygamma_stub, torch_vk::ops::polygamma)

TORCH_VK_SPECIAL(i0_stub, kBessel, "op_i0")
TORCH_VK_SPECIAL(special_i1_stub, kBessel, "op_i1")
TORCH_VK_SPECIAL(special_i0e_stub, kBessel, "op_i0e")
TORCH_VK_SPECIAL(special_i1e_stub, kBessel, "op_i1e")
TORCH_VK_SPECIAL(special_modified_bessel_i0_stub, kBessel, "op_i0")
TORCH_VK_SPECIAL(special_modified_bessel_i1_stub, kBessel, "op_i1")
TORCH_VK_SPECIAL(special_modified_bessel_k0_stub, kBessel, "op_modified_bessel_k0")
TORCH_VK_SPECIAL(special_modified_bessel_k1_stub, kBessel, "op_modified_bessel_k1")
TORCH_VK_SPECIAL(special_scaled_modified_bessel_k0_stub, kBessel, "op_scaled_modified_bessel_k0")
TORCH_VK_SPECIAL(special_scaled_modified_bessel_k1_stub, kBessel, "op_scaled_modified_bessel_k1")
TORCH_VK_SPECIAL(special_bessel_j0_stub, kBessel, "op_bessel_j0")
TORCH_VK_SPECIAL(special_bessel_j1_stub, kBessel, "op_bessel_j1")
TORCH_VK_SPECIAL(special_bessel_y0_stub, kBessel, "op_bessel_y0")
TORCH_VK_SPECIAL(special_bessel_y1_stub, kBessel, "op_bessel_y1")
TORCH_VK_SPECIAL(special_spherical_bessel_j0_stub, kBessel, "op_spherical_bessel_j0")
TORCH_VK_SPECIAL(special_airy_ai_stub, kBessel, "op_airy_ai")
REGISTER_PRIVATEUSE1_DISPATCH(kaiser_window_stub, torch_vk::ops::kaiser_window)

TORCH_VK_SPECIAL(chebyshev_polynomial_t_stub, kPolynomials, "op_chebyshev_t")
TORCH_VK_SPECIAL(chebyshev_polynomial_u_stub, kPolynomials, "op_chebyshev_u")
TORCH_VK_SPECIAL(chebyshev_polynomial_v_stub, kPolynomials, "op_chebyshev_v")
TORCH_VK_SPECIAL(chebyshev_polynomial_w_stub, kPolynomials, "op_chebyshev_w")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_t_stub, kPolynomials, "op_shifted_chebyshev_t")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_u_stub, kPolynomials, "op_shifted_chebyshev_u")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_v_stub, kPolynomials, "op_shifted_chebyshev_v")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_w_stub, kPolynomials, "op_shifted_chebyshev_w")
TORCH_VK_SPECIAL(hermite_polynomial_h_stub, kPolynomials, "op_hermite_h")
TORCH_VK_SPECIAL(hermite_polynomial_he_stub, kPolynomials, "op_hermite_he")
TORCH_VK_SPECIAL(laguerre_polynomial_l_stub, kPolynomials, "op_laguerre")
TORCH_VK_SPECIAL(legendre_polynomial_p_stub, kPolynomials, "op_legendre")

}  // namespace at::native
