"""The backward pass that large calls take in one kernel."""

import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, launches, sample, scattered


@pytest.fixture(autouse=True)
def _fused():
    torch.ops.torch_vk.set_tuning({"fused_cross_entropy_elements": 1})
    yield
    torch.ops.torch_vk.set_tuning({})


def labels_for(x):
    return torch.randint(x.size(1), x[:, 0].shape)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(5, 7), (4, 4100), (2, 3, 5), (2, 3, 2, 3, 2)], ids=str)
def test_shapes(shape, reduction):
    def loss(x, labels, weight):
        return F.cross_entropy(x, labels, weight.detach(), ignore_index=1, reduction=reduction)

    x = sample(*shape)
    assert_matches_cpu(
        loss, scattered(x), scattered(labels_for(x)), torch.rand(shape[1]), grad=True
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_dtypes(dtype):
    x = sample(6, 9, dtype=dtype)
    assert_matches_cpu(F.cross_entropy, x, labels_for(x), grad=True)


def test_the_backward_pass_is_one_launch():
    x = sample(6, 9).vk().requires_grad_()
    loss = F.cross_entropy(x, labels_for(x).vk())
    names = launches(torch.autograd.grad, loss, x, loss.detach())
    assert names == ["vk::loss/cross_entropy_backward.comp<Float>"]


@pytest.mark.parametrize("labels", [[0, 1, 2], [-100, -100, 1], [-100] * 3], ids=str)
def test_special_values(labels):
    x = torch.tensor([[1, -torch.inf, 0], [torch.nan, 1, 0], [-torch.inf, 1, -torch.inf]])
    assert_matches_cpu(F.cross_entropy, x, torch.tensor(labels), grad=True)


def test_autocast_gives_float32():
    x = sample(6, 9, dtype=torch.bfloat16).vk().requires_grad_()
    labels = labels_for(x).vk()
    with torch.autocast("vk", torch.bfloat16):
        losses = F.cross_entropy(x, labels), F.nll_loss(x.log_softmax(1, x.dtype), labels)
    torch.testing.assert_close(*losses)
    grads = (torch.autograd.grad(loss, x)[0] for loss in losses)
    torch.testing.assert_close(*grads, atol=1e-3, rtol=0.016)


def test_the_logits_may_change_before_the_backward_pass():
    def loss(x, labels):
        logits = x * 2
        result = F.cross_entropy(logits, labels)
        logits.zero_()
        return result

    assert_matches_cpu(loss, sample(3, 4), torch.arange(3), grad=True)


def test_second_derivatives_and_batched_gradients():
    def slope(x, labels):
        return torch.autograd.grad(F.cross_entropy(x, labels) ** 2, x, create_graph=True)

    def jacobian(x, labels):
        def losses(x):
            return F.cross_entropy(x, labels, reduction="none")

        return torch.autograd.functional.jacobian(losses, x, vectorize=True)

    assert_matches_cpu(slope, sample(3, 4), torch.arange(3), grad=True)
    assert_matches_cpu(jacobian, sample(3, 4), torch.arange(3))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, labels: F.cross_entropy(x, labels + 2),
        lambda x, labels: F.cross_entropy(x, labels[:2]),
        lambda x, labels: F.cross_entropy(x, labels.int()),
        lambda x, labels: F.cross_entropy(x, labels, x[0, :2]),
        lambda x, labels: F.cross_entropy(x, labels, x[0].half()),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3, 4), torch.arange(3))
