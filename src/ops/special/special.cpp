// Special functions. They come from series, recurrences and continued fractions, not from tables,
// so that one text serves float32 and float64.

#include <ATen/native/BinaryOps.h>
#include <ATen/native/UnaryOps.h>

#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {
namespace {

constexpr Literal kErrorFunction = "ops/special/error_function.glsl";
constexpr Literal kGamma = "ops/special/gamma.glsl";
constexpr Literal kBessel = "ops/special/bessel.glsl";
constexpr Literal kPolynomials = "ops/special/polynomials.glsl";

void special(const at::TensorIteratorBase& iter, Literal library, Literal expression,
             std::initializer_list<NamedScalar> scalars = {}) {
  require_floating(iter);
  Elementwise kernel(iter, iter.common_dtype(), expression);
  kernel.include(library);
  kernel.evaluate(scalars);
}

void polygamma(at::TensorIteratorBase& iter, int64_t order) {
  if (order == 0) {
    special(iter, kGamma, "digamma(a)");
  } else if (order == 1) {
    special(iter, kGamma, "trigamma(a)");
  } else {
    const double power = static_cast<double>(order) + 1;
    special(iter, kGamma, "args.factor * zeta(args.power, a)",
            {{"factor", (order % 2 == 0 ? -1 : 1) * std::tgamma(power)}, {"power", power}});
  }
}

void kaiser_window(at::TensorIteratorBase& iter, int64_t length, double beta) {
  special(iter, kBessel, "kaiser_window(a / args.middle - 1, args.beta)",
          {{"middle", static_cast<double>(length - 1) / 2}, {"beta", beta}});
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk::ops;

#define TORCH_VK_SPECIAL(stub, library, expression) \
  REGISTER_PRIVATEUSE1_DISPATCH(stub, [](auto& iter) { special(iter, library, expression); })

TORCH_VK_ELEMENTWISE(erf_stub, "math_erf(a)")
TORCH_VK_ELEMENTWISE(special_entr_stub, "a < 0 ? -T_INFINITY : times_log(a, a, -math_log(a))")

TORCH_VK_SPECIAL(erfc_stub, kErrorFunction, "math_erfc(a)")
TORCH_VK_SPECIAL(special_erfcx_stub, kErrorFunction, "erfcx(a)")
TORCH_VK_SPECIAL(erfinv_stub, kErrorFunction, "inverse_erf(a, 1 - abs(a))")
TORCH_VK_SPECIAL(special_ndtri_stub, kErrorFunction, "normal_quantile(a)")
TORCH_VK_SPECIAL(special_log_ndtr_stub, kErrorFunction, "log_normal_cdf(a)")

TORCH_VK_SPECIAL(lgamma_stub, kGamma, "log_gamma(a)")
TORCH_VK_SPECIAL(digamma_stub, kGamma, "digamma(a)")
TORCH_VK_SPECIAL(zeta_stub, kGamma, "zeta(a, b)")
TORCH_VK_SPECIAL(igamma_stub, kGamma, "incomplete_gamma(a, b, false)")
TORCH_VK_SPECIAL(igammac_stub, kGamma, "incomplete_gamma(a, b, true)")
REGISTER_PRIVATEUSE1_DISPATCH(polygamma_stub, torch_vk::ops::polygamma)

TORCH_VK_SPECIAL(i0_stub, kBessel, "bessel_i(0, a)")
TORCH_VK_SPECIAL(special_i1_stub, kBessel, "bessel_i(1, a)")
TORCH_VK_SPECIAL(special_i0e_stub, kBessel, "scaled_bessel_i(0, a)")
TORCH_VK_SPECIAL(special_i1e_stub, kBessel, "scaled_bessel_i(1, a)")
TORCH_VK_SPECIAL(special_modified_bessel_i0_stub, kBessel, "bessel_i(0, a)")
TORCH_VK_SPECIAL(special_modified_bessel_i1_stub, kBessel, "bessel_i(1, a)")
TORCH_VK_SPECIAL(special_modified_bessel_k0_stub, kBessel, "scaled_bessel_k(0, a) * math_exp(-a)")
TORCH_VK_SPECIAL(special_modified_bessel_k1_stub, kBessel, "scaled_bessel_k(1, a) * math_exp(-a)")
TORCH_VK_SPECIAL(special_scaled_modified_bessel_k0_stub, kBessel, "scaled_bessel_k(0, a)")
TORCH_VK_SPECIAL(special_scaled_modified_bessel_k1_stub, kBessel, "scaled_bessel_k(1, a)")
TORCH_VK_SPECIAL(special_bessel_j0_stub, kBessel, "bessel_j(0, a)")
TORCH_VK_SPECIAL(special_bessel_j1_stub, kBessel, "bessel_j(1, a)")
TORCH_VK_SPECIAL(special_bessel_y0_stub, kBessel, "bessel_y(0, a)")
TORCH_VK_SPECIAL(special_bessel_y1_stub, kBessel, "bessel_y(1, a)")
TORCH_VK_SPECIAL(special_spherical_bessel_j0_stub, kBessel, "spherical_bessel_j0(a)")
TORCH_VK_SPECIAL(special_airy_ai_stub, kBessel, "airy_ai(a)")
REGISTER_PRIVATEUSE1_DISPATCH(kaiser_window_stub, torch_vk::ops::kaiser_window)

TORCH_VK_SPECIAL(chebyshev_polynomial_t_stub, kPolynomials, "chebyshev(1, a, b)")
TORCH_VK_SPECIAL(chebyshev_polynomial_u_stub, kPolynomials, "chebyshev(2, a, b)")
TORCH_VK_SPECIAL(chebyshev_polynomial_v_stub, kPolynomials, "chebyshev(3, a, b)")
TORCH_VK_SPECIAL(chebyshev_polynomial_w_stub, kPolynomials, "chebyshev(4, a, b)")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_t_stub, kPolynomials, "chebyshev(1, 2 * a - 1, b)")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_u_stub, kPolynomials, "chebyshev(2, 2 * a - 1, b)")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_v_stub, kPolynomials, "chebyshev(3, 2 * a - 1, b)")
TORCH_VK_SPECIAL(shifted_chebyshev_polynomial_w_stub, kPolynomials, "chebyshev(4, 2 * a - 1, b)")
TORCH_VK_SPECIAL(hermite_polynomial_h_stub, kPolynomials, "hermite(2, a, b)")
TORCH_VK_SPECIAL(hermite_polynomial_he_stub, kPolynomials, "hermite(1, a, b)")
TORCH_VK_SPECIAL(laguerre_polynomial_l_stub, kPolynomials, "laguerre(a, b)")
TORCH_VK_SPECIAL(legendre_polynomial_p_stub, kPolynomials, "legendre(a, b)")

}  // namespace at::native
