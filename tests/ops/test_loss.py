import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten
REDUCTIONS = ["none", "mean", "sum"]


def labels_for(shape):
    return torch.randint(5, shape[:1] + shape[2:] if len(shape) > 1 else ())


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(5,), (9, 5), (2, 5, 3), (2, 5, 3, 4)])
def test_weights_and_ignored_labels(shape, dtype):
    def losses(x, target):
        weight = torch.linspace(0.5, 2, 10).to(x.device, dtype)[::2]
        return [F.nll_loss(x, target, weight, ignore_index=2, reduction=r) for r in REDUCTIONS]

    x = sample(*shape, 2, dtype=dtype)[..., 1]  # The CPU's 2-D backward refuses permuted scores.
    assert_matches_cpu(losses, x, scattered(labels_for(shape)), grad=True)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("shape", [(0, 5), (0, 5, 2, 2), (2, 5, 0, 2), (3000, 5)])
def test_empty_and_long_batches(shape, reduction):
    x, target = sample(*shape), labels_for(shape)
    assert_matches_cpu(
        lambda x, t: F.cross_entropy(x, t, reduction=reduction), x, target, grad=True
    )


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_all_labels_ignored(reduction):
    x, target = torch.full((3, 5), torch.nan), torch.full((3,), -100)
    assert_matches_cpu(lambda x, t: F.nll_loss(x, t, reduction=reduction), x, target, grad=True)


@pytest.mark.parametrize("reduction", range(3))
@pytest.mark.parametrize("shape", [(5,), (4, 5)])
def test_total_weight_with_byte_labels(shape, reduction):
    arguments = sample(*shape), labels_for(shape).byte(), torch.rand(5), reduction, -100
    assert_matches_cpu(aten.nll_loss_forward, *arguments)


@pytest.mark.parametrize("label", [5, -1, 2**32, -(2**63)])
@pytest.mark.parametrize("shape", [(4, 5), (2, 5, 3, 3)])
def test_label_out_of_range(shape, label):
    target = labels_for(shape)
    target.view(-1)[1] = label
    message = assert_raises_like_cpu(F.nll_loss, sample(*shape), target)
    assert f"Target {label} is out of bounds" in message


def test_label_out_of_range_in_backward():
    one = torch.tensor(1.0)
    arguments = one, sample(2, 5), torch.tensor([0, 5]), None, 1, -100, one
    assert_raises_like_cpu(aten.nll_loss_backward, *arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, t: F.nll_loss(x, t[:, :2]),
        lambda x, t: F.nll_loss(x, t.int()),
        lambda x, t: F.nll_loss(x, t, x.new_ones(4)),
        lambda x, t: F.nll_loss(x, t, x.new_ones(5).half()),
        lambda x, t: aten.nll_loss2d_forward(x[0], t, None, 1, -100),
        lambda x, t: aten.nll_loss2d_backward(x[:1, 0], x, t, None, 0, -100, x.sum()),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(2, 5, 3, 3), labels_for((2, 5, 3, 3)))
