"""Arithmetic on doubles gives the CPU's bits. ./dev test runs this as on a GPU that has none."""

import operator

import pytest
import torch

from parity import COMPLEX, assert_matches_cpu, sample

COUNT = 1 << 17


def doubles():
    """Any bits, short significands that tie, neighbours that cancel, subnormals and the limits."""
    bits = torch.randint(-(2**63), 2**63 - 1, (COUNT,))
    cleared = torch.randint(53, (COUNT,))
    short = bits >> cleared << cleared
    fields = torch.tensor([0, 1, 2, 511, 970, 1022, 1023, 1024, 1075, 1535, 2045, 2046, 2047])
    fields = fields[torch.randint(len(fields), (COUNT,))] << 52
    kinds = [bits, short, short - 1, bits & 3]
    return torch.cat([bits, *(x & ~(2047 << 52) | fields for x in kinds)]).view(torch.float64)


def assert_same_bits(function, *arguments):
    if torch.vk.get_device_properties().has_float64:  # Hardware may flush subnormals.
        sizes = torch.stack([*arguments, function(*arguments).double()]).abs()
        arguments = [x[~((sizes > 0) & (sizes < 2.0**-1022)).any(0)] for x in arguments]
    before = torch.vk.fallbacks()
    results = function(*(x.vk() for x in arguments)).cpu(), function(*arguments)
    actual, wanted = (
        x.double().nan_to_num(0.5, torch.inf, -torch.inf).view(torch.int64) for x in results
    )
    assert torch.equal(actual, wanted) and torch.vk.fallbacks() == before


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "lt", "le", "gt", "ge", "eq", "ne"]
)
def test_of_two(name):
    x = doubles()
    assert_same_bits(getattr(operator, name), x, doubles())
    near = (x.view(torch.int64) + torch.randint(-2, 3, x.shape)).view(torch.float64)
    assert_same_bits(getattr(operator, name), x, near * torch.randint(2, x.shape).mul(2).sub(1))


@pytest.mark.parametrize("name", ["reciprocal", "floor", "ceil", "trunc", "round", "abs", "neg"])
def test_of_one(name):
    assert_same_bits(getattr(torch, name), doubles())


def test_square_root():
    """NumPy's is rounded correctly, and PyTorch's not in every build."""

    def root(x):
        return (
            x.sqrt()
            if x.is_vk
            else torch.from_numpy(x.abs().numpy() ** 0.5).copysign(x).where(x >= 0, torch.nan)
        )

    assert_same_bits(root, torch.cat([doubles(), sample(COUNT).double() ** 2]))


@pytest.mark.parametrize("dtype", [torch.float64, COMPLEX[1]], ids=str)
def test_kernels_of_every_engine(dtype):
    def function(x, y, index):
        summed = x.scatter_add(0, index, x).index_add(0, index[:, 0], x)
        return (
            x.exp() @ y.mT,
            x.sum(1),
            x.cumsum(1),
            summed,
            torch.fft.fft(x),
            x.abs().sort().values,
        )

    before = torch.vk.fallbacks()
    assert_matches_cpu(
        function, sample(9, 24, dtype=dtype), sample(7, 24, dtype=dtype), torch.randint(9, (9, 24))
    )
    assert torch.vk.fallbacks() == before
