from math import inf, nan

import pytest
import torch

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten
FORMS = [torch.softmax, torch.log_softmax, aten._safe_softmax]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("form", FORMS)
def test_every_dimension(form, dtype):
    x = scattered(sample(3, 7, 5, dtype=dtype))
    assert_matches_cpu(lambda x: [form(x, dim) for dim in (0, 1, -1)], x, grad=True)


@pytest.mark.parametrize(
    "shape",
    [(), (0, 3), (3, 0), (1, 1), (3, 5001), (2100, 3), (300, 4), (601, 28), (5, 4100), (2, 9000)],
)
@pytest.mark.parametrize("form", FORMS)
def test_shapes(form, shape):
    assert_matches_cpu(lambda x: [form(x, 0), form(x, -1)], sample(*shape), grad=True)


@pytest.mark.parametrize("form", FORMS)
def test_extreme_rows(form):
    rows = [[-inf, -inf], [-inf, 1], [inf, 1], [nan, -inf], [1, nan], [1e30, 1e30], [-1e4, 1e4]]
    assert_matches_cpu(
        lambda x: [form(x, 1), form(x.repeat_interleave(1200, 1), 1)], torch.tensor(rows)
    )


def test_strided_out():
    assert_matches_cpu(
        lambda x, out: aten._softmax.out(x, 1, False, out=out if x.device.type == "vk" else x + 0),
        sample(3, 4),
        scattered(sample(3, 4)),
    )


@pytest.mark.parametrize("form", [aten._softmax, aten._log_softmax])
@pytest.mark.parametrize("shape", [(3, 7), (8, 4100)])
def test_half_to_float(form, shape):
    """Only CUDA has it."""

    def widening(x):
        return form(x, 1, True) if x.is_vk else form(x.float(), 1, False)

    x = sample(*shape).half()
    assert_matches_cpu(widening, x, grad=True)
    torch.testing.assert_close(widening(x.vk()).cpu(), widening(x))


def test_safe_softmax_converts_first():
    assert_matches_cpu(lambda x: aten._safe_softmax(x, 1, torch.float32), sample(3, 4).half())


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.softmax(2),
        lambda x: aten._safe_softmax(x, -3),
        lambda x: aten._softmax(x, 0, True),
        lambda x: aten._softmax_backward_data(x, x.half(), 0, x.dtype),
        lambda x: aten._softmax_backward_data(x, x[:1], 0, x.dtype),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3, 4))


def test_log_softmax_backward_refuses_a_smaller_output():
    x = sample(3, 4).to("vk")
    with pytest.raises(RuntimeError, match="shape"):
        aten._log_softmax_backward_data(x, x[:1], 0, x.dtype)


@pytest.mark.parametrize(("mask_type", "shape"), [(0, (5, 5)), (1, (2, 5)), (2, (2, 3, 5, 5))])
@pytest.mark.parametrize("dim", [1, 3])
def test_masked_softmax(mask_type, shape, dim):
    mask = sample(*shape, dtype=torch.bool)
    arguments = sample(2, 3, 5, 5), mask, dim, mask_type
    assert_matches_cpu(torch._masked_softmax, *arguments, grad=mask_type == 2)
    assert_raises_like_cpu(torch._masked_softmax, arguments[0], mask[..., :4], dim, mask_type)
