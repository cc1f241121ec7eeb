import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten
DTYPE_PAIRS = [(dtype, dtype) for dtype in FLOATS] + [(torch.float16, torch.float32)]


def batch_norm(training):
    """Returns the running statistics as well. They are strided."""

    def call(x, weight=None, bias=None):
        dtype = x.dtype if weight is None else weight.dtype
        running = torch.linspace(0.5, 2, 2 * x.size(1)).view(-1, 2).to(x.device, dtype)
        out = F.batch_norm(x, running[:, 0], running[:, 1], weight, bias, training, momentum=0.3)
        return out, running, torch.tensor(out.stride(), device=x.device)

    return call


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("dtype", "parameter_dtype"), DTYPE_PAIRS)
def test_batch_norm(dtype, parameter_dtype, training):
    x = sample(4, 3, 5, 6, dtype=dtype)
    weight, bias = (scattered(sample(3, dtype=parameter_dtype)) for _ in range(2))
    for layout in x, scattered(x), x.contiguous(memory_format=torch.channels_last):
        assert_matches_cpu(batch_norm(training), layout, weight, bias, grad=True)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("shape", [(7, 300), (5, 1), (2, 2, 5000), (2, 3, 2, 3, 2), (0, 3, 2)])
def test_batch_norm_shapes(shape, training):
    assert_matches_cpu(batch_norm(training), sample(*shape), grad=True)


def test_batch_norm_keeps_nan_in_its_channel():
    x = sample(4, 3, 5)
    x[1, 1, 1] = torch.nan
    assert_matches_cpu(batch_norm(training=True), x, grad=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, mean, var: aten._native_batch_norm_legit(x, None, None, mean, var, True, 0.1, 0),
        lambda x, mean, var: aten._native_batch_norm_legit(x, mean, var, True, 0.1, 1e-5),
        lambda x, mean, var: aten._batch_norm_with_update(x, None, None, mean, var, 0.1, 1e-5),
        lambda x, mean, var: aten._batch_norm_no_update(x, None, None, mean, var, 0.1, 1e-5),
        lambda x, mean, var: F.instance_norm(x, mean, var),
    ],
)
def test_other_forms(call):
    assert_matches_cpu(lambda *a: (call(*a), a), sample(4, 3, 5), sample(3), torch.rand(3) + 1)


@pytest.mark.parametrize(("dtype", "parameter_dtype"), DTYPE_PAIRS)
def test_layer_norm(dtype, parameter_dtype):
    x = scattered(sample(2, 3, 4, 5, dtype=dtype))
    weight, bias = (scattered(sample(4, 5, dtype=parameter_dtype)) for _ in range(2))
    assert_matches_cpu(aten.native_layer_norm, x, (4, 5), weight, bias, 1e-5, grad=True)


@pytest.mark.parametrize("shape", [(6,), (0, 4), (2, 0), (3, 3001), (700, 8)])
def test_layer_norm_shapes(shape):
    x, parameter = sample(*shape), sample(shape[-1])
    for weight, bias in (None, None), (parameter, None), (None, parameter):
        assert_matches_cpu(aten.native_layer_norm, x, shape[-1:], weight, bias, 1e-5, grad=True)


@pytest.mark.parametrize(
    "norm",
    [lambda x: F.layer_norm(x, (500,)), lambda x: F.batch_norm(x, None, None, training=True)],
)
def test_values_far_from_zero(norm):
    x = sample(500, 500) + 1000
    torch.testing.assert_close(norm(x.to("vk")).cpu(), norm(x.double()).float(), rtol=0, atol=5e-4)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, p: F.batch_norm(x, p, p, p.half()),
        lambda x, p: F.batch_norm(x, p[:2], p[:2]),
        lambda x, p: aten.native_batch_norm(x[:0], p, p, None, None, True, 0.1, 1e-5),
        lambda x, p: aten.native_batch_norm(x, p, p, p, None, True, 0.1, 1e-5),
        lambda x, p: F.layer_norm(x, (4,)),
        lambda x, p: F.layer_norm(x, (3,), p[:2]),
        lambda x, p: F.layer_norm(x, (3,), p.half()),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(4, 3), torch.rand(3))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, p: aten.native_batch_norm(x, p, None, None, None, True, 0.1, 1e-5),
        lambda x, p: aten.native_batch_norm(x, None, None, None, None, False, 0.1, 1e-5),
        lambda x, p: aten.native_batch_norm_backward(x, x, None, p, p, p, p, True, 0, [True] * 3),
        lambda x, p: aten.native_layer_norm_backward(x, x, (3,), p, p, None, None, [True] * 3),
    ],
)
def test_short_statistics_are_refused(call):
    with pytest.raises(RuntimeError, match=r"elements|defined"):
        call(sample(4, 3).to("vk"), sample(2).to("vk"))
