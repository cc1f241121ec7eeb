"""Operators on generated ranks, empty shapes, layouts and special values, against the CPU."""

import math

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from calls import assert_same, copied_to, on_host

pytestmark = pytest.mark.filterwarnings("ignore")
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=120,
    suppress_health_check=list(HealthCheck),
)

DTYPES = [torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.uint8, torch.bool]
FLOAT_VALUES = [0.0, -0.0, 1, -1, 0.5, 3, -2.5, 64, math.inf, -math.inf, math.nan]
INTEGER_VALUES = [0, 1, -1, 2, 3, -7, 127, -128, 255, 2**24 + 1, 2**53 + 1, -(2**62)]

shapes = st.lists(st.sampled_from([2, 3, 1, 4, 0]), max_size=6).filter(lambda s: math.prod(s) < 300)


@st.composite
def tensors(draw, shape, dtype, may_overlap=True):
    """Its dimensions lie in any order in memory, with steps, an offset and perhaps strides of 0."""
    strides, reach = [0] * len(shape), 1
    for dim in draw(st.permutations(range(len(shape)))):
        strides[dim] = reach * draw(st.sampled_from([1, 2, 0] if may_overlap else [1, 2]))
        reach = max(reach, strides[dim] * shape[dim])
    offset = draw(st.integers(0, 3))
    pool = FLOAT_VALUES if dtype.is_floating_point else INTEGER_VALUES
    values = torch.tensor(draw(st.lists(st.sampled_from(pool), min_size=1, max_size=5))).to(dtype)
    source = torch.Generator().manual_seed(draw(st.integers(0, 99)))
    memory = values[torch.randint(len(values), (offset + reach,), generator=source)]
    return memory.as_strided(shape, strides, offset)


def draw_dim(data, shape):
    rank = max(len(shape), 1)
    return data.draw(st.integers(-rank, rank - 1))


def assert_same_outcome(function, *arguments):
    """The same results, the same effect on all of the arguments' memory, or the same error."""

    def outcome(device):
        copies = copied_to(device, arguments)
        results = function(*copies)
        return on_host([results, [t.new_empty(0).set_(t.untyped_storage()) for t in copies]])

    try:
        expected = outcome("cpu")
    except (RuntimeError, IndexError) as error:
        with pytest.raises(type(error)):
            outcome("vk")
    else:
        assert_same(outcome("vk"), expected, arguments[0].dtype)


@seeded
@given(st.data(), shapes, st.sampled_from(DTYPES), st.sampled_from(DTYPES))
def test_binary_operators_with_broadcasting_and_promotion(data, shape, dtype, other_dtype):
    name = data.draw(st.sampled_from(["add", "mul", "div", "maximum", "fmin", "lt", "logical_xor"]))
    tail = [data.draw(st.sampled_from([n, 1])) for n in shape[data.draw(st.integers(0, 6)) :]]
    a, b = data.draw(tensors(shape, dtype)), data.draw(tensors(tail, other_dtype))
    assert_same_outcome(getattr(torch, name), a, b)


@seeded
@given(st.data(), shapes, st.sampled_from(DTYPES))
def test_writes_through_views(data, shape, dtype):
    dim = draw_dim(data, shape)
    writes = [
        torch.Tensor.copy_,
        torch.Tensor.mul_,
        lambda target, x: target.masked_fill_(x > 0, 1),
        lambda target, x: target.masked_scatter_(x > 0, x),
        lambda target, x: torch.cumsum(x, dim, out=target),
        lambda target, x: torch.where(x > 0, x, target.clone(), out=target),
    ]
    target = data.draw(tensors(shape, dtype, may_overlap=False))
    assert_same_outcome(
        data.draw(st.sampled_from(writes)), target, data.draw(tensors(shape, dtype))
    )


@seeded
@given(st.data(), shapes, st.sampled_from(DTYPES))
def test_operators_along_a_dimension(data, shape, dtype):
    names = ["sum", "amax", "min", "any", "median", "nanmedian", "cummax", "count_nonzero", "mode"]
    function = getattr(torch, data.draw(st.sampled_from(names)))
    dim = draw_dim(data, shape)

    def compute(x):  # the CPU's median reads past a dimension of stride 0
        return function(x.contiguous() if x.is_cpu else x, dim)

    assert_same_outcome(compute, data.draw(tensors(shape, dtype)))


@seeded
@given(st.data(), shapes, st.sampled_from(DTYPES))
def test_rearrangements(data, shape, dtype):
    dim = draw_dim(data, shape)
    moves = [
        lambda x: x.sort(dim=dim, stable=True),
        lambda x: x.gather(dim, x.argsort(dim=dim, descending=True, stable=True)),
        lambda x: [x.nonzero(), x[x > 0]],
        lambda x: [x.flip(dim), x.roll(2, dim)],
        lambda x: torch.cat([x, x], dim),
        lambda x: x.repeat_interleave(2, dim),
        torch.triu,
    ]
    assert_same_outcome(data.draw(st.sampled_from(moves)), data.draw(tensors(shape, dtype)))
