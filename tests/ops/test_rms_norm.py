import pytest
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, launches, sample, scattered

# The CPU says that it does not fuse mixed dtypes.
pytestmark = pytest.mark.filterwarnings("ignore:Mismatch dtype")


def norm(x, weight=None):
    return F.rms_norm(x, x.shape[-1:], weight)


@pytest.mark.parametrize(
    ("dtype", "weight_dtype"),
    [(dtype, dtype) for dtype in FLOATS]
    + [(torch.bfloat16, torch.float32), (torch.float32, torch.float16)],
    ids=str,
)
def test_dtypes(dtype, weight_dtype):
    x, weight = scattered(sample(3, 4, 5, dtype=dtype)), scattered(sample(4, 5, dtype=weight_dtype))
    assert_matches_cpu(F.rms_norm, x, (4, 5), weight, 0.1, grad=True)


@pytest.mark.parametrize("shape", [(6,), (0, 4), (2, 0), (3, 3001), (5, 4100)], ids=str)
def test_shapes(shape):
    assert_matches_cpu(norm, sample(*shape), grad=True)
    assert_matches_cpu(norm, sample(*shape), sample(shape[-1]), grad=True)


def test_it_is_one_launch():
    x = sample(4, 8).vk()
    assert launches(norm, x, x[0]) == ["vk::norm/layer_norm_forward.comp<Float>"]


def test_special_values_and_the_default_epsilon():
    x = torch.tensor([[0, 0], [1e-4, 0], [torch.inf, 1], [torch.nan, 1], [1e30, 1]])
    assert_matches_cpu(norm, x)
    assert_matches_cpu(norm, x.half())


def test_channels_stay_last():
    x = sample(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    assert norm(x.vk()).stride() == norm(x).stride()


def second_derivative(x, weight):
    grads = torch.autograd.grad(norm(x, weight).sin().sum(), (x, weight), create_graph=True)
    return tuple(grads)


@pytest.mark.parametrize(
    "dtypes",
    [(torch.float32,) * 2, (torch.bfloat16,) * 2, (torch.bfloat16, torch.float32)],
    ids=str,
)
def test_second_derivatives(dtypes):
    x, weight = sample(3, 8, dtype=dtypes[0]), sample(8, dtype=dtypes[1])
    assert_matches_cpu(second_derivative, x, weight, grad=True)


def tangent(x, weight):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(norm(forward_ad.make_dual(x, x.cos()), weight)).tangent


@pytest.mark.parametrize(
    "call",
    [
        tangent,
        torch.vmap(norm, (0, None)),
        torch.func.jacrev(norm, (0, 1)),
        lambda *x: torch.autograd.functional.jacobian(norm, x, vectorize=True),
        lambda x, _: torch.autograd.functional.jacobian(norm, x, vectorize=True),
    ],
)
def test_transforms(call):
    assert_matches_cpu(call, sample(3, 4), sample(4))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.rms_norm(x, (3,)),
        lambda x: F.rms_norm(x, ()),
        lambda x: F.rms_norm(x, (1, 3, 4)),
        lambda x: F.rms_norm(x, (4,), x[0, :2]),
        lambda x: F.rms_norm(x.long(), (4,)),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3, 4))


def test_a_short_statistic_is_refused():
    x = sample(3, 4).vk()
    with pytest.raises(RuntimeError, match="3 elements"):
        torch.ops.aten._fused_rms_norm_backward(x, x, (4,), x[0, :2], None, [True, False])
