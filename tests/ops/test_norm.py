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


@pytest.mark.parametrize(
    "shape", [(6,), (0, 4), (2, 0), (3, 3001), (2100, 8), (5, 4100), (2, 9000)]
)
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


@pytest.mark.parametrize(("dtype", "parameter_dtype"), DTYPE_PAIRS)
def test_group_norm_dtypes(dtype, parameter_dtype):
    weight, bias = (scattered(sample(6, dtype=parameter_dtype)) for _ in range(2))
    x = scattered(sample(2, 6, 5, 4, dtype=dtype))
    assert_matches_cpu(lambda x, *affine: F.group_norm(x, 3, *affine), x, weight, bias, grad=True)


@pytest.mark.parametrize("shape", [(3, 12), (2, 4, 3), (1, 4, 70, 90), (0, 4, 3), (2, 4, 2, 3, 2)])
def test_group_norm_shapes(shape):
    x = sample(*shape)
    assert_matches_cpu(lambda x: F.group_norm(x, 2), x, grad=True)
    assert_matches_cpu(lambda x, w: F.group_norm(x, 1, w), x, sample(shape[1]), grad=True)


def test_group_norm_keeps_channels_last():
    def call(x):
        out = F.group_norm(x, 2)
        return out, torch.tensor(out.stride(), device=x.device)

    x = sample(2, 4, 5, 3).contiguous(memory_format=torch.channels_last)
    assert_matches_cpu(call, x, grad=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("dim", "shape"), [(0, (4, 1, 1)), (2, (1, 1, 70)), (1, (1, 3, 1))])
def test_weight_norm(dim, shape, dtype):
    v, g = sample(4, 3, 70, dtype=dtype), sample(*shape, dtype=dtype)
    assert_matches_cpu(torch._weight_norm, scattered(v), g, dim, grad=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_renorm(dtype):
    x = sample(3, 4, 5, dtype=dtype) * torch.tensor([0.01, 1, 0, 3], dtype=dtype)[:, None]
    assert_matches_cpu(torch.renorm, scattered(x), 2, 1, 0.5, grad=True)


def test_updating_statistics_alone():
    def update(x, running):
        return torch.batch_norm_update_stats(x, running[:, 0], running[:, 1], 0.3), running

    assert_matches_cpu(update, scattered(sample(4, 3, 5)), sample(3, 2))
    assert_matches_cpu(torch.batch_norm_update_stats, sample(4, 3).half(), None, None, 0.1)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.group_norm(x, 3),
        lambda x: F.group_norm(x, 2, x[0, 0]),
        lambda x: F.group_norm(x, 2, x[0, :, 0].double()),
        lambda x: F.group_norm(x.long(), 2),
        lambda x: aten.native_group_norm(x, None, None, 2, 4, 4, 2, 0.1),
        lambda x: torch.batch_norm_update_stats(x[:0], None, None, 0.1),
    ],
)
def test_bad_group_norm_and_statistics(call):
    assert_raises_like_cpu(call, sample(2, 4, 3))


def test_the_steps_of_sync_batch_norm_equal_batch_norm_of_the_whole():
    x, grad, weight, bias = sample(5, 3, 4), sample(5, 3, 4), sample(3), sample(3)
    running = torch.ones(2, 3)
    inputs = [t.clone().requires_grad_() for t in (x, weight, bias)]
    whole = F.batch_norm(inputs[0], *running, *inputs[1:], training=True)
    expected = whole, *running, *torch.autograd.grad(whole, inputs, grad)

    x, grad, weight, bias, running = (t.to("vk") for t in (x, grad, weight, bias, torch.ones(2, 3)))
    parts, counts = x.split([2, 3]), torch.tensor([8, 12], device="vk")
    local = (
        torch.stack(t) for t in zip(*(torch.batch_norm_stats(p, 1e-5) for p in parts), strict=True)
    )
    stats = torch.batch_norm_gather_stats_with_counts(
        x, *local, *running, 0.1, 1e-5, counts.float()
    )
    out = torch.batch_norm_elemt(x, weight, bias, *stats, 1e-5)
    *sums, grad_weight, grad_bias = torch.batch_norm_backward_reduce(
        grad, x, *stats, weight, *[True] * 3
    )
    grad_x = torch.batch_norm_backward_elemt(grad, x, *stats, weight, *sums, counts.int())
    actual = out, *running, grad_x, grad_weight, grad_bias
    torch.testing.assert_close([t.cpu() for t in actual], list(expected))


def test_sync_batch_norm_steps_with_equal_counts():
    x, out = sample(4, 3, 5), torch.empty(0, device="vk")
    parts = zip(*(torch.batch_norm_stats(part, 1e-5) for part in x.vk().chunk(2)), strict=True)
    stats = torch.batch_norm_gather_stats(x.vk(), *map(torch.stack, parts), None, None, 0, 1e-5, 10)
    torch.batch_norm_elemt(x.vk(), None, None, *stats, 1e-5, out=out)
    torch.testing.assert_close(out.cpu(), F.batch_norm(x, None, None, training=True))
