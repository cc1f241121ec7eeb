"""Every math function on subnormals, huge values, signed zeros and infinities."""

import itertools
import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import special

from closeness import underflow
from parity import assert_matches_cpu, scattered

# Wide enough for the CPU's own special functions. Other files test the last digits.
TOLERANCE = {torch.float32: 1e-4, torch.float64: 1e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
# The 16-bit floats run the functions of float32.
DTYPES = [torch.float32, torch.float64]
DTYPES += [pytest.param(d, marks=pytest.mark.slow) for d in (torch.bfloat16, torch.float16)]


def named(module, names):
    return {name: getattr(module, name) for name in names.split()}


def slope(function):
    def compute(*arguments):
        arguments = [argument.detach().requires_grad_() for argument in arguments]
        return torch.autograd.grad(function(*arguments).sum(), arguments[0])[0]

    return compute


def loss(function, **options):
    return partial(function, reduction="none", **options)


ANALYTIC = named(
    torch,
    """reciprocal sqrt rsqrt exp exp2 expm1 log log1p log2 log10 sin cos tan asin acos atan sinh
    cosh tanh asinh acosh atanh sigmoid sgn abs angle""",
)
ACTIVATIONS = named(
    F,
    """relu relu6 leaky_relu elu selu silu mish gelu softplus logsigmoid hardsigmoid hardswish
    hardshrink softshrink sigmoid tanh""",
) | {"gelu_tanh": partial(F.gelu, approximate="tanh"), "logit": torch.logit}
LOSSES = {
    "mse": loss(F.mse_loss),
    "huber": loss(F.huber_loss),
    "smooth_l1": loss(F.smooth_l1_loss),
    "cross_entropy": loss(F.binary_cross_entropy),
}
UNARY = ANALYTIC | ACTIVATIONS | {f"{name}_slope": slope(f) for name, f in ACTIVATIONS.items()}
UNARY |= named(torch, "neg sign floor ceil trunc round frac sinc")
UNARY |= named(
    special,
    """erf erfc erfcx erfinv ndtri log_ndtr entr gammaln digamma i0 i1 i0e i1e bessel_j0 bessel_j1
    bessel_y0 bessel_y1 modified_bessel_k0 modified_bessel_k1 scaled_modified_bessel_k0
    scaled_modified_bessel_k1 spherical_bessel_j0 airy_ai""",
)
UNARY |= {f"power_{y}": partial(torch.pow, exponent=y) for y in (0.3, -0.3, -2, 5, -5)}
UNARY |= {"trigamma": partial(torch.polygamma, 1), "tetragamma": partial(torch.polygamma, 2)}
UNARY |= {"mantissa": lambda x: x.frexp()[0], "decimals": partial(torch.round, decimals=2)}
BINARY = LOSSES | {f"{name}_slope": slope(f) for name, f in LOSSES.items()}
BINARY |= named(
    torch,
    """div pow atan2 hypot xlogy logaddexp logaddexp2 fmod remainder floor_divide nextafter
    copysign""",
)
BINARY |= named(special, "xlog1py zeta gammainc gammaincc")
BINARY |= {
    "addcdiv": lambda x, y: torch.zeros_like(x).addcdiv(x, y),
    "ldexp": lambda x, y: x.ldexp(y.nan_to_num().clamp(-300, 300).int()),
    "slogdet": lambda x, y: torch.stack([x, y], -1).diag_embed().slogdet()[1],
    "log_softmax": lambda x, y: torch.stack([x, y], -1).log_softmax(-1)[:, 0],
}


def between(low, high):
    return lambda *arguments: torch.stack([(x >= low) & (x <= high) for x in arguments]).all(0)


def moderate(*arguments):
    return torch.stack([~x.isfinite() | (x.abs() < 1e3) for x in arguments]).all(0)


def is_not_least_double(x):
    return x.abs().double() != math.ulp(0)


# Elsewhere the CPU raises, loses its digits, overflows on the way, or loops for hours.
DOMAINS = {
    "acos": lambda z: (z.real != 1) | (z == 1),
    "cross_entropy": between(0, 1),
    "gammainc": moderate,
    "gammaincc": lambda a, x: moderate(a, x) & ((a == 0) | ~(a.abs() < 1e-6)),
    "gelu": lambda x: ~between(-30, -2)(x),
    "gelu_tanh": lambda x: ~between(-30, -2)(x),
    "logaddexp2": lambda x, y: (x != -1) | (y != -1),
    "sgn": lambda z: (z.abs().isfinite() | ~z.isfinite()) & is_not_least_double(z),
    "sigmoid": lambda z: z.sigmoid().isfinite() | ~z.isfinite(),
    "slogdet": lambda x, y: x.isfinite() & y.isfinite(),
    "tetragamma": lambda x: (x >= 0) & (x < 1e100),
    "zeta": lambda x, y: moderate(x) & (y >= 0) & (y < 1e100),
}
DOMAINS |= dict.fromkeys(["modified_bessel_k0", "scaled_modified_bessel_k0"], is_not_least_double)
DOMAINS |= dict.fromkeys(
    ["bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "airy_ai"], lambda x: ~(x.abs() > 10)
)


def extremes(dtype, drawn):
    """The ends of the range, and `drawn` sizes from all over it, with both signs."""
    info = torch.finfo(dtype)
    least, overflow = info.tiny * info.eps, math.log(info.max)
    sizes = [0, least, info.tiny / 100, info.tiny * 0.75, info.tiny, info.tiny * 2.75, info.eps / 8]
    sizes += [info.tiny**0.5 / 9, 0.3, 1, 2, 2.5, overflow - 0.4, overflow + 0.4]
    sizes += [info.max**0.5 * 9, info.max / 3, info.max, math.inf]
    powers = torch.empty(drawn, dtype=torch.float64).uniform_(math.log(least), overflow)
    sizes = torch.cat([torch.tensor(sizes, dtype=torch.float64), powers.exp()]).to(dtype)
    return torch.cat([sizes, -sizes, sizes.new_tensor([math.nan])])


def flushed(x):
    if x.is_complex():
        return torch.complex(flushed(x.real), flushed(x.imag))
    subnormal = x.abs() < torch.finfo(x.dtype).tiny
    return x if x.dtype is torch.float16 else torch.where(subnormal, x * 0, x)


def right_answers(function, arguments):
    """The CPU's from its vector code and its scalar code, which differ for some NaNs, and that in
    float64, which does not overflow on the way. A driver may take any subnormal for zero."""
    for choice in itertools.product(*[(x, flushed(x)) for x in arguments]):
        wide = function(*[x.to(torch.promote_types(x.dtype, torch.float64)) for x in choice])
        answer = function(*choice)
        yield from (answer, wide.to(answer.dtype), function(*map(scattered, choice)))


def agrees(got, want):
    info, tolerance = torch.finfo(want.dtype), TOLERANCE[want.dtype.to_real()]
    if want.is_complex():  # which parts of an infinite result are NaN is left open
        close = torch.isclose(got / 2, want / 2, tolerance, info.tiny)
        return close | ~(got.isfinite() | want.isfinite())
    close = torch.isclose(got, want, tolerance, underflow(want.dtype), equal_nan=True)
    # A factor on the way, such as the sigmoid in silu, may be flushed or overflow on the CPU.
    vanishes = (got == 0) & (want.abs() < underflow(want.dtype) * math.log(info.max))
    overflows = want.isinf() & (got * 8 == want) & (want.dtype is torch.float64)
    return close | vanishes | overflows


def assert_right(name, function, *arguments):
    if domain := DOMAINS.get(name.removesuffix("_slope")):
        arguments = [x[domain(*arguments)] for x in arguments]
    # Whole vectors, so that the CPU's vector code sees every value.
    arguments = [x[torch.arange(len(x) // 64 * 64 + 64) % len(x)] for x in arguments]
    try:
        answers = list(right_answers(function, arguments))
    except RuntimeError:
        assert arguments[0].element_size() == 2
        pytest.skip("the CPU lacks this dtype")
    got = function(*[x.to("vk") for x in arguments]).cpu()
    wrong = ~torch.stack([agrees(got, want) for want in answers]).any(0)
    cases = torch.stack([x[wrong] for x in (*arguments, got, answers[0])], 1)
    assert not wrong.any(), f"arguments, ours and the CPU's:\n{cases[:8].tolist()}"


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    assert_right(name, UNARY[name], extremes(dtype, 300))


@pytest.mark.parametrize("name", ["log", "log2", "log10", "power_0.3"])
def test_logarithms_in_bfloat16(name):
    assert_right(name, UNARY[name], extremes(torch.bfloat16, 300))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", BINARY)
def test_binary(name, dtype):
    values = extremes(dtype, 12)
    assert_right(name, BINARY[name], *torch.cartesian_prod(values, values).unbind(1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("name", ANALYTIC)
def test_complex(name, dtype):
    values = extremes(dtype, 12)
    values = values[values.isfinite()]
    assert_right(name, ANALYTIC[name], torch.view_as_complex(torch.cartesian_prod(values, values)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_the_larger_of_two_subnormals_is_chosen(dtype):
    def choose(pairs):
        x, y = pairs.unbind(1)
        results = [x.maximum(y), x.minimum(y), x.fmax(y), x.fmin(y), x.clamp(min=y), x.relu()]
        results += [pairs.amax(1), *pairs.min(1), *pairs.cummax(1), F.max_pool1d(pairs[None], 2)]
        return [*results, *torch._foreach_maximum([x.clone()], [y.clone()])]

    values = torch.tensor([0, 1e-39, 3e-39, -1e-39, -3e-39, 1], dtype=dtype)
    assert_matches_cpu(choose, torch.cartesian_prod(values, values), exact=True)


@pytest.mark.parametrize("function", [torch.trunc, torch.floor, torch.ceil, torch.round])
def test_doubles_of_every_size_are_rounded(function):
    sizes = torch.arange(-2, 55, dtype=torch.float64).exp2()[:, None] + torch.arange(8) / 4
    assert_matches_cpu(function, torch.cat([sizes, -sizes]), exact=True)


@pytest.mark.parametrize("repeats", [1, 4096])
def test_a_subnormal_float_widens_exactly(repeats):
    values = torch.tensor([1e-45, -1e-40, 0, 1e-38]).repeat(repeats)
    assert_matches_cpu(lambda x: [x.double(), x * x.double(), x.cdouble()], values, exact=True)


# The CPU loses the sign in i1, and in softshrink only in whole vectors.
@pytest.mark.parametrize("name", sorted(set(UNARY) - {"i1", "i1e", "softshrink"}))
def test_zeros_keep_their_sign(name):
    zeros = torch.tensor([0.0, -0.0]).repeat(32)
    # In float32 some processors' gelu loses the sign too.
    got, want = UNARY[name](zeros.to("vk")).cpu(), UNARY[name](zeros.double())
    assert torch.equal(got.signbit() | got.isnan(), want.signbit() | want.isnan())


def test_bessel_functions_keep_their_amplitude_far_out():
    x = torch.logspace(5, 38.5, 200)
    for j, y in [(special.bessel_j0, special.bessel_y0), (special.bessel_j1, special.bessel_y1)]:
        amplitude = j(x.to("vk")).hypot(y(x.to("vk"))).cpu()
        torch.testing.assert_close(amplitude, x.rsqrt() * (2 / math.pi) ** 0.5, rtol=1e-5, atol=0)
