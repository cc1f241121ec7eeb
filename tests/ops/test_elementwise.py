import math

import pytest
import torch
import torch.nn.functional as F

from parity import (
    ALL_DTYPES,
    FLOATS,
    INTEGERS,
    SPECIAL,
    assert_matches_cpu,
    assert_raises_like_cpu,
    sample,
    scattered,
)

MATH = [
    "reciprocal", "sqrt", "rsqrt", "exp", "exp2", "expm1", "log", "log1p", "log2", "log10",
    "sigmoid", "erf", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh",
    "acosh", "atanh",
]  # fmt: skip
EXACT = [
    "abs", "neg", "sign", "signbit", "angle", "floor", "ceil", "trunc", "round", "frac", "frexp",
    "isnan", "isposinf", "nan_to_num", "relu", "logical_not",
]  # fmt: skip
BINARY = [
    "add", "mul", "div", "pow", "maximum", "minimum", "fmax", "fmin", "atan2", "eq", "ne", "lt",
    "ge", "copysign", "hypot", "heaviside", "xlogy", "logaddexp", "logaddexp2", "fmod",
    "remainder", "floor_divide",
]  # fmt: skip


@pytest.mark.parametrize("name", MATH)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-14)])
def test_math_functions_have_a_small_relative_error(name, dtype, tolerance):
    sizes = torch.logspace(-20, 1.9, 2000, dtype=dtype)
    values = torch.cat([sizes, -sizes, 1 + sizes, torch.tensor(SPECIAL, dtype=dtype)])
    actual, expected = getattr(values.to("vk"), name)().cpu(), getattr(values, name)()
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=0, equal_nan=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.float64, 2e-15)])
def test_angles_of_any_size(dtype, tolerance):
    huge = torch.logspace(0, math.log10(torch.finfo(dtype).max) - 0.01, 5000, dtype=torch.float64)
    near_zeros = torch.arange(1, 2000, dtype=torch.float64) * (torch.pi / 2)
    angles = torch.cat([huge, near_zeros]).to(dtype)
    for name in ("sin", "cos"):
        expected = torch.tensor([getattr(math, name)(x) for x in angles.tolist()], dtype=dtype)
        actual = getattr(angles.to("vk"), name)().cpu()
        torch.testing.assert_close(actual, expected, rtol=tolerance, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_exact_unary_operators(dtype):
    values = torch.tensor(SPECIAL, dtype=dtype)
    assert_matches_cpu(lambda x: [getattr(x, name)() for name in EXACT], values, exact=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", BINARY)
def test_special_values_in_pairs(name, dtype):
    values = torch.tensor(SPECIAL, dtype=dtype)
    assert_matches_cpu(getattr(torch, name), values[:, None], values)


def any_floats(count, dtype):
    """Of every sign and size, but neither denormal nor near the ends of the range."""
    limit = math.log2(torch.finfo(dtype).max) / 2 - 2
    exponents = torch.empty(count, dtype=torch.float64).uniform_(-limit, limit)
    return (exponents.exp2() * sample(count).sign()).to(dtype)


def test_quotients_and_roots_are_correctly_rounded():
    a, b, whole = any_floats(100_000, torch.float32), sample(100_000), torch.arange(1.0, 4001)
    roots = torch.cat([a.abs(), whole * whole])
    assert_matches_cpu(torch.div, torch.cat([a, whole * 7]), torch.cat([b, whole]), exact=True)
    assert torch.equal(roots.to("vk").sqrt().cpu(), roots.double().sqrt().float())


@pytest.mark.parametrize("dtype", FLOATS)
def test_remainders_and_neighbours_are_exact(dtype):
    a, b = any_floats(2000, dtype), any_floats(2000, dtype)
    rests = [math.fmod(x, y) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    assert a.to("vk").fmod(b.to("vk")).tolist() == rests
    assert_matches_cpu(torch.nextafter, a, b, exact=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_scaling_by_powers_is_exact(dtype):
    def compute(x, n):
        return [x.ldexp(n), n.to(dtype).exp2(), x.round(decimals=2), x.round(decimals=-1)]

    assert_matches_cpu(compute, 30 * sample(200, dtype=dtype), torch.arange(-100, 100), exact=True)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_strided_broadcast_arithmetic(dtype):
    def compute(a, b):
        return [a + b, a * b, a > b, torch.where(a == b, a, b), a.clone().masked_fill_(b > 0, 1)]

    assert_matches_cpu(compute, scattered(sample(3, 4, 5, dtype=dtype)), sample(4, 1, dtype=dtype))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_wide_loads(dtype):
    a, rows, columns = (sample(*shape, dtype=dtype) for shape in [(130, 256), (130, 1), (256,)])
    assert_matches_cpu(lambda a, b, c: [a * b, a * c, a[:, 1:-3] * b], a, rows, columns)


def test_promotion_rounds_inputs_as_the_cpu_does():
    def compute(half, integers):
        return [half == 0.1, half < integers, integers / 2, integers + 0.5, half * 1e5 * 1e-5]

    half = torch.tensor([0.1, 2048, 1e-3], dtype=torch.float16)
    assert_matches_cpu(compute, half, torch.tensor([1, 2049, -3]), exact=True)


def test_a_number_on_the_host_is_an_operand():
    table, values = torch.tensor([4.0, -0.5]), sample(3)
    assert_matches_cpu(lambda x: [table[1] - x, x * table[1], x > table[1]], values, exact=True)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_operators_are_exact(dtype):
    def compute(a, b):
        quotients = [a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc")]
        quotients += [a.gcd(b), (a % 11).lcm(b % 11), a << b, a >> b, 1 << b]
        return [*quotients, a * a, a - b, a.abs(), ~a, a & b, a | b, a ^ b, a**3, a.clamp(2, 90)]

    limits = torch.iinfo(dtype)
    a = torch.tensor([limits.max, limits.min + 1, limits.max // 3, 7, 0], dtype=dtype)
    b = torch.tensor([3, -7, 1, 100]).to(dtype)
    assert_matches_cpu(compute, a[:, None], b)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int8])
def test_integers_wrap_before_they_reach_a_wider_out(dtype):
    values, out = torch.tensor([0, 100, 200]).to(dtype), torch.empty(3, dtype=torch.int64)
    assert_matches_cpu(lambda x, out: torch.add(x, x, out=out), values, out)


def test_any_rank():
    # Its arguments outgrow the push constants of every device.
    a, b = sample(2**17).view((2,) * 17), sample(2**9).view((2, 1) * 8 + (2,))
    assert_matches_cpu(lambda a, b: a.permute(*range(16, -1, -1)) + b, a, b, exact=True)


def test_out_view_leaves_its_neighbours_alone():
    def compute(a, canvas):
        torch.sub(a, a.t(), alpha=0.5, out=canvas[1:5, 1::2].t())
        return canvas

    assert_matches_cpu(compute, sample(4, 4), sample(6, 9))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "function",
    [
        F.relu,
        F.relu6,
        F.leaky_relu,
        F.silu,
        F.gelu,
        lambda x: F.gelu(x, approximate="tanh"),
        torch.tanh,
        torch.sigmoid,
        F.mish,
        F.logsigmoid,
        F.glu,
        lambda x: F.selu(x) + F.celu(x.clone(), 2, inplace=True),
        lambda x: F.softplus(x, 2, 1),
        lambda x: F.prelu(x.t(), x[:, 0]),
        lambda x: x.logit(0.1),
        lambda x: F.mse_loss(x[0], x[1]),
        lambda x: x[0].lerp(x[1], 0.8).addcmul(x[1], x[2], value=2).addcdiv(x[0], x[2].abs() + 1),
    ],
)
def test_gradients(function, dtype):
    assert_matches_cpu(function, scattered(sample(3, 20, dtype=dtype)), grad=True)


@pytest.mark.parametrize("name", ["hardsigmoid", "hardswish", "hardshrink", "softshrink", "elu"])
def test_piecewise_activations_at_their_corners(name):
    corners = torch.tensor([-4, -3, -1, -0.5, 0, 0.5, 1, 3, 4])
    assert_matches_cpu(getattr(F, name), corners, grad=True)
    assert_matches_cpu(getattr(F, name), torch.tensor(SPECIAL))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x + x[:2],
        lambda x: x.long().add_(x),
        lambda x: x[:1].expand(3).add_(x),
        lambda x: x.long() // 0,
        lambda x: x.long() % x.new_zeros(3, dtype=torch.int64),
        lambda x: F.gelu(x.long()),
        lambda x: x & x,
        lambda x: x.bool().clamp(min=True),
        lambda x: x.bool().floor(),
        lambda x: x.long().hypot(x.long()),
        lambda x: x.bool() << x.bool(),
        lambda x: torch._assert_async(x[0] * 0),
        lambda x: x.masked_fill(x, 1),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3))


@pytest.mark.parametrize("function", [torch.add, torch.mm, torch.atan2, lambda *x: torch.cat(x)])
def test_mixed_devices_raise(function):
    with pytest.raises(RuntimeError, match="device"):
        function(torch.ones(2, 2, device="vk"), torch.ones(2, 2))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_operands_are_rounded_to_the_common_dtype(dtype):
    wholes = torch.arange(-70_000, 70_000)
    assert_matches_cpu(torch.eq, wholes, wholes.to(dtype), exact=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_operands_that_are_dense_along_different_dimensions(dtype):
    def compute(x, y, bias):
        return torch.where(y > 0, x, y), torch.addcmul(x, y, bias), x[..., :36] - y[..., :36]

    x, y = sample(3, 12, 11, 44, dtype=dtype), sample(3, 11, 44, 12, dtype=dtype)
    assert_matches_cpu(compute, x, y.permute(0, 3, 1, 2), sample(12, 1, 1, dtype=dtype))
    assert_matches_cpu(torch.sub, sample(132, 140, dtype=dtype), sample(140, 132, dtype=dtype).T)


def test_large_results_of_eight_bytes(as_gpu):
    as_gpu(elementwise_threads_per_unit=0)
    numbers = torch.randint(-99, 99, (130, 132))
    assert_matches_cpu(lambda n: (n >> n[0], n.float().long()), numbers, exact=True)
