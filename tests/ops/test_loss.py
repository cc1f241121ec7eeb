from functools import partial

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


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_pointwise_losses(reduction, dtype):
    x, y = (scattered(sample(7, 9, dtype=dtype)) for _ in range(2))
    assert_matches_cpu(partial(F.smooth_l1_loss, reduction=reduction, beta=0.7), x, y, grad=True)
    assert_matches_cpu(partial(F.huber_loss, reduction=reduction, delta=0.7), x, y, grad=True)

    def cross_entropy(x, y, weight):
        return F.binary_cross_entropy(x, y, weight.detach(), reduction=reduction)

    assert_matches_cpu(cross_entropy, x.sigmoid(), y.sigmoid(), y[0], grad=True)


def test_binary_cross_entropy_of_certain_predictions():
    def loss(x, y):
        return F.binary_cross_entropy(x, y.detach(), reduction="none")

    assert_matches_cpu(loss, torch.tensor([0.0, 0, 1, 1]), torch.tensor([0.0, 1, 0, 1]), grad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("shape", [(5,), (70, 5)])
def test_margin_losses(shape, reduction, dtype):
    x = scattered(sample(*shape, dtype=dtype))
    for p in 1, 2:

        def single(x, labels, weight, p=p):
            return F.multi_margin_loss(x, labels, p, 0.8, weight.detach(), reduction=reduction)

        assert_matches_cpu(single, x, labels_for(shape), sample(5, dtype=dtype), grad=True)
    lists = scattered(torch.randint(-1, 5, shape))
    assert_matches_cpu(partial(F.multilabel_margin_loss, reduction=reduction), x, lists, grad=True)


def test_margin_losses_of_many_classes(as_gpu):
    x, lists = sample(3, 700), torch.randint(700, (3, 700))
    lists[0, 0] = lists[1, 9] = -1
    lists[1, 2] = lists[1, 5]
    assert_matches_cpu(F.multi_margin_loss, x, lists[:, 1], grad=True)
    assert_matches_cpu(F.multilabel_margin_loss, x, lists, grad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("padded", [False, True])
def test_ctc(padded, zero_infinity, dtype):
    steps, counts = [12, 9, 2, 5, 0, 0], [4, 3, 4, 0, 0, 1]
    targets = torch.randint(3, (6, 5))
    if not padded:
        targets = torch.cat([row[:n] for row, n in zip(targets, counts, strict=True)]).int()
    loss = partial(F.ctc_loss, blank=3, reduction="none", zero_infinity=zero_infinity)
    log_probs = scattered(sample(12, 6, 5, dtype=dtype).log_softmax(2))
    assert_matches_cpu(loss, log_probs, scattered(targets), steps, counts, grad=True)
    lengths = torch.tensor(steps), torch.tensor(counts)
    assert_matches_cpu(loss, log_probs, targets, *lengths, grad=True)
    assert_matches_cpu(
        lambda *call: aten._ctc_loss.Tensor(*call, 3)[0], log_probs, targets, *lengths, grad=True
    )


def test_ctc_with_more_states_than_a_workgroup():
    log_probs = sample(400, 3, 9, dtype=torch.float64).log_softmax(2)
    arguments = log_probs, torch.randint(1, 9, (3, 270)), [400, 300, 350], [270, 128, 127]
    assert_matches_cpu(F.ctc_loss, *arguments, grad=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: F.binary_cross_entropy(x + 1, x),
        lambda x, y: F.binary_cross_entropy(x, x - 1),
        lambda x, y: F.binary_cross_entropy(x, x.double()),
        lambda x, y: F.huber_loss(x, x, delta=0),
        lambda x, y: F.smooth_l1_loss(y, y),
        lambda x, y: F.multi_margin_loss(x, y[:, 0] + 3),
        lambda x, y: F.multi_margin_loss(x, y[:, 0] - 2),
        lambda x, y: F.multi_margin_loss(x, y[:, 0].int()),
        lambda x, y: F.multilabel_margin_loss(x, y + 2),
        lambda x, y: F.multilabel_margin_loss(x, y - 3),
        lambda x, y: F.multilabel_margin_loss(x, y[:1]),
        lambda x, y: F.ctc_loss(x[:, None], y[:1], [5], [1]),
        lambda x, y: F.ctc_loss(x[:, None], y[:1], [4], [4]),
        lambda x, y: F.ctc_loss(x[:, None], y[0], [4], [2]),
        lambda x, y: F.ctc_loss(x[:, None], y[:1], [4], [1], blank=3),
    ],
)
def test_bad_inputs_to_other_losses(call):
    assert_raises_like_cpu(call, torch.rand(4, 3), torch.ones(4, 3, dtype=torch.long))


def test_a_ctc_target_out_of_range_raises():
    with pytest.raises(RuntimeError, match="target 7"):
        F.ctc_loss(sample(4, 1, 3).to("vk"), torch.tensor([[7]], device="vk"), [4], [1]).item()
