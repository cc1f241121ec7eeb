import pytest
import torch

from parity import assert_matches_cpu, assert_raises_like_cpu, sample

DTYPES = [torch.float32, torch.float64, torch.bfloat16, torch.complex64, torch.int32]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("steps", [0, 1, 2, 37])
def test_spaced_values(dtype, steps):
    def compute(x):
        return [
            space(-2, 4, steps, dtype=dtype, device=x.device)
            for space in (torch.linspace, torch.logspace)
        ]

    assert_matches_cpu(compute, sample())


@pytest.mark.filterwarnings("ignore:torch.range")
def test_range_includes_its_end():
    assert_matches_cpu(lambda x: torch.range(1, 4, 0.5, device=x.device), sample(), exact=True)


@pytest.mark.parametrize("function", [torch.tril_indices, torch.triu_indices])
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (5, 9), (40, 17)])
def test_triangle_indices(function, shape):
    def compute(x):
        return [function(*shape, offset, device=x.device) for offset in (-50, -5, -1, 0, 1, 9, 50)]

    assert_matches_cpu(compute, sample())


def test_triangle_indices_of_a_corner_of_a_huge_matrix():
    size = 2**31
    assert_matches_cpu(
        lambda x: torch.tril_indices(size, size, 3 - size, device=x.device), sample()
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.logspace(0, 1, -1, device=x.device),
        lambda x: torch.tril_indices(-1, 2, device=x.device),
        lambda x: x[0].narrow_copy(0, 0, 1),
        lambda x: x.narrow_copy(0, 2, 2),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3))
