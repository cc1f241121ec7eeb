import numpy
import pytest
import torch

from parity import COMPLEX, SPECIAL, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

FUNCTIONS = [
    "abs", "angle", "sgn", "reciprocal", "sqrt", "rsqrt", "exp", "exp2", "expm1", "log", "log1p",
    "log2", "log10", "sigmoid", "sinc", "sin", "cos", "tan", "asin", "acos", "atan", "sinh",
    "cosh", "tanh", "asinh", "acosh", "atanh",
]  # fmt: skip
WITH_BRANCH_CUTS = ["angle", "sqrt", "log", "asin", "acos", "atan", "asinh", "acosh", "atanh"]


def plane(parts, dtype):
    parts = torch.tensor(parts, dtype=dtype.to_real())
    return torch.complex(*torch.meshgrid(parts, parts, indexing="ij")).flatten()


def one_by_one(name, values):
    """The CPU's scalar code follows C; its vector code cuts corners."""
    return torch.stack([getattr(torch, name)(value) for value in values])


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name, dtype):
    values = sample(300, dtype=dtype) * torch.logspace(-12, 1, 300)
    actual = getattr(torch, name)(values.to("vk")).cpu()
    expected = one_by_one(name, values.to(torch.complex128)).to(actual.dtype)
    tolerance = 100 * torch.finfo(dtype).eps
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=0)


@pytest.mark.parametrize("name", WITH_BRANCH_CUTS)
def test_the_sign_of_zero_picks_the_side_of_a_cut(name):
    values = plane([0.0, -0.0, 0.5, -0.5, 2, -2, 1e30, -1e30], torch.complex64)
    expected = getattr(numpy, name)(values.numpy())
    actual = getattr(torch, name)(values.to("vk")).cpu()
    torch.testing.assert_close(actual, torch.from_numpy(expected), rtol=1e-5, atol=0)


def test_special_values():
    def compute(z):
        return [
            z.abs(),
            z.isnan(),
            z.isinf(),
            z.nan_to_num(),
            z.bool(),
            z == z.flip(0),
            z.conj() + z,
        ]

    finite = [value for value in SPECIAL if abs(value) != torch.inf]
    assert_matches_cpu(compute, plane(finite, torch.complex64))
    assert_matches_cpu(lambda z: compute(z)[:-1], plane(SPECIAL, torch.complex64))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_arithmetic_and_its_gradients(dtype):
    def compute(a, b):
        powers = [a**2, a**-1, a**1.5, a ** (1 + 2j), a**b, 2**b]
        mixed = [a * 2j, a.real * b, a.conj().imag + b.conj(), torch.polar(a.real, a.imag)]
        fused = [a.add(b, alpha=1j), a.addcmul(a, b, value=2j), a.lerp(b, 0.3j), a.logaddexp(b)]
        return [a * b, a / b, a.tanh(), a.sigmoid(), powers, mixed, fused]

    assert_matches_cpu(
        compute, scattered(sample(3, 4, dtype=dtype)), sample(4, dtype=dtype), grad=True
    )


@pytest.mark.parametrize("dtype", COMPLEX)
def test_reductions(dtype):
    def compute(z):
        norms = [torch.linalg.vector_norm(z, order, dim=1) for order in (0, 1, 2, 3, torch.inf)]
        return [z.sum(1), z.mean(), z[:, :5].prod(1), z.var(1), torch.std_mean(z, 0), norms]

    assert_matches_cpu(compute, scattered(sample(3, 700, dtype=dtype)), grad=True)


def test_lazy_bits_on_both_sides_of_a_write():
    def compute(a, canvas):
        canvas[0].conj().copy_(a)
        canvas[1].conj().mul_(a.conj())
        canvas[2].conj().imag.fill_(3)
        canvas[3].conj().fill_(1j)
        return [canvas, a.conj().clone(), torch.cat([a, a.conj()]), a.clone().conj_physical_()]

    assert_matches_cpu(
        compute, sample(5, dtype=torch.complex64), sample(4, 5, dtype=torch.complex64)
    )


@pytest.mark.filterwarnings("ignore:Casting complex", "ignore:ComplexHalf")
def test_casts():
    def compute(z, x):
        return [z.to(torch.complex128), z.chalf().cfloat(), z.int(), z.half(), x.cfloat(), x == 1j]

    values = 5 * sample(20_000, dtype=torch.complex64)
    assert_matches_cpu(compute, values, sample(20_000), exact=True)


@pytest.mark.parametrize("call", [torch.floor, torch.max, torch.relu, lambda z: z < z])
def test_complex_numbers_have_no_order(call):
    assert_raises_like_cpu(call, sample(3, dtype=torch.complex64))
